-- The public views of stages, training runs and their measurements.
CREATE VIEW kgsql.stages AS
SELECT stage, seconds, finished_at, fingerprint, detail FROM kgsql_store.stages;

COMMENT ON VIEW kgsql.stages IS 'The last time that each stage ran.';
COMMENT ON COLUMN kgsql.stages.stage IS 'The name of its command.';
COMMENT ON COLUMN kgsql.stages.seconds IS 'How long it took.';
COMMENT ON COLUMN kgsql.stages.finished_at IS 'When it ended.';
COMMENT ON COLUMN kgsql.stages.fingerprint IS 'A digest of its inputs and settings.';
COMMENT ON COLUMN kgsql.stages.detail IS 'Its own summary, as JSON.';

CREATE VIEW kgsql.runs AS
SELECT run_id, finished_at, seed, settings, versions, fingerprint FROM kgsql_store.runs;

COMMENT ON VIEW kgsql.runs IS 'What it takes to repeat each training run.';
COMMENT ON COLUMN kgsql.runs.run_id IS 'Rises with each run.';
COMMENT ON COLUMN kgsql.runs.finished_at IS 'When it ended.';
COMMENT ON COLUMN kgsql.runs.seed IS 'The random seed.';
COMMENT ON COLUMN kgsql.runs.settings IS 'The settings, as JSON.';
COMMENT ON COLUMN kgsql.runs.versions IS 'The versions of kgsql and its libraries.';
COMMENT ON COLUMN kgsql.runs.fingerprint IS 'A digest of its inputs and settings.';

CREATE VIEW kgsql.epochs AS
SELECT run_id, epoch, seconds, data_loss, energy, valid_mrr FROM kgsql_store.epochs;

COMMENT ON VIEW kgsql.epochs IS 'The training curves.';
COMMENT ON COLUMN kgsql.epochs.run_id IS 'The training run. See kgsql.runs.';
COMMENT ON COLUMN kgsql.epochs.epoch IS 'The pass over the training facts.';
COMMENT ON COLUMN kgsql.epochs.seconds IS 'Training time.';
COMMENT ON COLUMN kgsql.epochs.data_loss IS 'How badly the embedding fits the known facts.';
COMMENT ON COLUMN kgsql.epochs.energy IS 'The weighted distance to satisfaction of the formulas.';
COMMENT ON COLUMN kgsql.epochs.valid_mrr IS 'Filtered MRR on valid, where it was measured.';

CREATE VIEW kgsql.rule_weights AS
SELECT run_id, step, rule_id, weight FROM kgsql_store.rule_weights;

COMMENT ON VIEW kgsql.rule_weights IS 'The weight of each grounded rule through training.';
COMMENT ON COLUMN kgsql.rule_weights.run_id IS 'The training run. See kgsql.runs.';
COMMENT ON COLUMN kgsql.rule_weights.step IS 'The M-step.';
COMMENT ON COLUMN kgsql.rule_weights.rule_id IS 'The rule. See kgsql.rules.';
COMMENT ON COLUMN kgsql.rule_weights.weight IS 'The weight after that step.';

CREATE VIEW kgsql.metrics AS
SELECT
    m.run_id, m.split, m.scorer, m.relation, m.metric, m.value, m.queries,
    l.label AS relation_label, centre - margin AS low, centre + margin AS high
FROM (
    -- Wilson's interval. It is safe for any mean of numbers from 0 to 1, such as the MRR.
    SELECT
        *,
        (value * queries + 1.9208) / (queries + 3.8416) AS centre,
        CASE WHEN regexp_matches(metric, 'mrr|hits|accuracy')
            THEN 1.96 * sqrt(queries * value * (1 - value) + 0.9604) / (queries + 3.8416) END AS margin
    FROM kgsql_store.metrics
) AS m
LEFT JOIN kgsql_store.named_relations AS l ON l.name = m.relation;

COMMENT ON VIEW kgsql.metrics IS 'Accuracy on held-out facts.';
COMMENT ON COLUMN kgsql.metrics.run_id IS 'The training run. See kgsql.runs.';
COMMENT ON COLUMN kgsql.metrics.split IS 'valid (tuned on) or test.';
COMMENT ON COLUMN kgsql.metrics.scorer IS 'embedding, rules, joint, or baseline: the relation''s commonest answers.';
COMMENT ON COLUMN kgsql.metrics.relation IS 'NULL for the figure over all relations.';
COMMENT ON COLUMN kgsql.metrics.metric IS
    'mrr, hits@1, hits@3, hits@10, auc, accuracy, calibration_error, or unseen: the facts with an entity that no known fact has. tail_mrr, head_hits@1 and the like ask for one end only.';
COMMENT ON COLUMN kgsql.metrics.low IS 'The lower end of its 95% interval, if it has one.';
COMMENT ON COLUMN kgsql.metrics.high IS 'The upper end.';
COMMENT ON COLUMN kgsql.metrics.value IS 'The figure.';
COMMENT ON COLUMN kgsql.metrics.queries IS 'How many questions or facts it rests on.';
COMMENT ON COLUMN kgsql.metrics.relation_label IS 'Display name of the relation, if any.';

CREATE VIEW kgsql.calibration AS
SELECT run_id, split, bin, facts, probability, share_true, held_out FROM kgsql_store.calibration;

COMMENT ON VIEW kgsql.calibration IS
    'How often candidates of each probability were held-out facts.';
COMMENT ON COLUMN kgsql.calibration.run_id IS 'The training run. See kgsql.runs.';
COMMENT ON COLUMN kgsql.calibration.split IS 'valid (tuned on) or test.';
COMMENT ON COLUMN kgsql.calibration.bin IS 'A range of probabilities, lowest first.';
COMMENT ON COLUMN kgsql.calibration.facts IS 'The candidates in the bin.';
COMMENT ON COLUMN kgsql.calibration.probability IS 'Their mean probability.';
COMMENT ON COLUMN kgsql.calibration.share_true IS 'An estimate of the share of them that is true.';
COMMENT ON COLUMN kgsql.calibration.held_out IS 'The held-out facts that the estimate rests on.';
