"""One column mapping for two tables, which need not both have each column."""

from collections.abc import Mapping

from youden.errors import InputError
from youden.project.tables.headers import MissingColumnError, key
from youden.project.tables.read import Source, read_table
from youden.project.tables.rows import Role

_ONLY_IN: dict[str, Role] = {
    **dict.fromkeys(("verdict", "judge", "order", "consistent", "flipped"), "verdicts"),
    **dict.fromkeys(("label", "rater", "note", "split"), "labels"),
}


def share_mapping(
    columns: Mapping[str, str], verdicts: Source, labels: Source
) -> tuple[dict[str, str], dict[str, str]]:
    """The mapping for each. A key such as `labels.case_id` is for that table alone."""
    sources: dict[Role, Source] = {"verdicts": verdicts, "labels": labels}
    shares: dict[Role, dict[str, str]] = {"verdicts": {}, "labels": {}}
    for written, theirs in sorted(columns.items(), key=lambda entry: "." in entry[0]):
        table, _, ours = written.rpartition(".")
        if table and table not in sources:
            raise InputError(
                f"The column mapping has {written!r}. Write {ours}, verdicts.{ours} or labels.{ours}."
            )
        roles = [role for role in sources if role == (table or _ONLY_IN.get(key(ours), role))]
        # If neither table has the column, the first one's reader says so.
        having = [role for role in roles if len(roles) > 1 and _has(sources[role], role, ours, theirs)]
        for role in having or roles[:1]:
            shares[role][ours] = theirs
    return shares["verdicts"], shares["labels"]


def _has(source: Source, role: Role, ours: str, theirs: str) -> bool:
    try:
        next(read_table(source, required=(ours,), columns={ours: theirs}, role=role), None)
    except InputError as error:
        # Any other fault comes up again, in its place, when the table is read.
        return not isinstance(error, MissingColumnError)
    return True
