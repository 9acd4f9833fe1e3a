-- The pretrained model of the latest training, and that of the stored one if it did not finish.
SELECT value FROM kgsql_store.meta WHERE key = 'text_model' AND value <> ''
UNION
SELECT model FROM (
    SELECT arg_max_null(settings::JSON ->> 'text_model', run_id) AS model FROM kgsql_store.runs
)
WHERE model IS NOT NULL;
