"""Data in and out."""

from pathlib import Path

from kgsql.store.database import quote_text, read_sql
from kgsql.store.digests import SPLITS, record_digests
from kgsql.store.ids import intern_entities, intern_relations
from kgsql.workbench.base import Commands


class DataCommands(Commands):
    def load(
        self,
        *sources: str | Path,
        split: str = "train",
        false: bool = False,
        relation: str | None = None,
    ) -> None:
        """Add the triples of TSV files, or of folders of splits."""
        files = [(Path(source), split, false) for source in sources if not Path(source).is_dir()]
        files += [
            (path, name, bool(suffix))
            for source in sources
            for name in SPLITS
            for suffix in ("", "_negatives")
            for path in Path(source).glob(f"{name}{suffix}.*")
        ]
        with self.database.write(create=True) as store:
            for path, part, negative in files:
                cells = (
                    f"(SELECT string_split(l, '\t') AS c FROM read_csv({quote_text(str(path))}, "
                    "auto_detect = false, delim = '\x01', quote = '', columns = {'l': 'VARCHAR'}))"
                )
                names = f"{quote_text(relation)}, c[2]" if relation else "c[2], c[3]"
                rows = f"(SELECT DISTINCT c[1], {names} FROM {cells}) AS given(h, r, t)"
                intern_entities(store, f"SELECT unnest([h, t]) AS name FROM {rows}")
                intern_relations(
                    store, f"SELECT r AS name, if(t IS NULL, 1, 2) AS arity FROM {rows}"
                )
                number = store.value("SELECT count(*) + 1 FROM kgsql_store.sources")
                store.run(
                    "INSERT INTO kgsql_store.sources (source_id, name, reviewed) "
                    f"VALUES ({number}, {quote_text(path.name)}, false);"
                    f"INSERT INTO kgsql_store.assertions SELECT {number}, a.id, b.id, "
                    f"coalesce(c.id, 0), {int(not negative)}, {quote_text(part)} FROM {rows} "
                    "JOIN kgsql_store.entities a ON a.name = h "
                    "JOIN kgsql_store.relations b ON b.name = r "
                    "LEFT JOIN kgsql_store.entities c ON c.name = t"
                )
            store.run(read_sql("resolve_facts"))
            record_digests(store)
