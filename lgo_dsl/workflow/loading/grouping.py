"""Rows that are not independent: those of one subject, and copies."""

from dataclasses import replace
from itertools import chain

import numpy as np
import scipy
from numpy.typing import NDArray

from lgo_dsl.data.cells import CellReader
from lgo_dsl.data.copies import Codes, codes_of, copies
from lgo_dsl.data.dataset import Dataset, Grouping, needed_by
from lgo_dsl.data.identifiers import Evidence, identifiers, subject_column
from lgo_dsl.data.numerals import places_of
from lgo_dsl.data.table import Table
from lgo_dsl.data.trajectories import as_trajectories
from lgo_dsl.errors import Notice
from lgo_dsl.spec import Spec

FEWEST_GROUPS = 3


def grouped(
    spec: Spec, dataset: Dataset, table: Table, reader: CellReader
) -> tuple[Dataset, list[Notice]]:
    """The rows with their groups: the spec's or the table's subjects, joined by any copies."""
    if spec.target.rate:
        return as_trajectories(spec, dataset)
    rows, is_paper = dataset.table_rows, all(m.protocol == "paper" for m in spec.models)
    assert rows is not None
    stated = spec.data.group.header if spec.data.group else None
    infers = spec.data.infers_groups and not is_paper  # A paper's splits are of rows.
    header, subjects = stated, None if dataset.groups is None else codes_of(dataset.groups)
    if infers and not stated:
        header, subjects = _subjects(spec, table, reader, rows)
    read = [each.name for each in spec.inputs if each.header is not None]
    own = table.find(spec.target.header) if spec.target.header else None
    views = (  # The whole row, and what the spec reads of it.
        (places_of(each)[rows] for index, each in enumerate(table.columns) if index != own),
        (codes_of(dataset.columns[name]) for name in read),
    )
    found = (copies(chain([codes_of(dataset.target)], view)) for view in views if infers)
    copied = [each for each in found if each is not None]
    if subjects is None and not copied:
        return dataset, []
    groups = _joined([*copied, *([] if subjects is None else [subjects])])
    if subjects is not None and groups.max() + 1 < max(FEWEST_GROUPS, (subjects.max() + 1) / 2):
        groups = subjects  # Rows that most subjects share are a baseline, and not copies.
    has_copies = subjects is None or groups.max() < subjects.max()
    grouping = Grouping(int(groups.max() + 1), header, bool(has_copies))
    message = (
        f"'{header}' seems to name {grouping.groups:,} subjects, whose rows are kept together and "
        "counted once; if the rows are independent, write group = none in the data block"
    )
    notices = [Notice("group", message)] if header and not stated else []
    return replace(dataset, groups=groups, grouping=grouping), notices


def _subjects(
    spec: Spec, table: Table, reader: CellReader, rows: NDArray[np.intp]
) -> tuple[str | None, Codes | None]:
    def places(names: list[str]) -> set[int]:
        return {table.find(each.header) for each in needed_by(names, spec.inputs) if each.header}

    # What a formula reads is a real input. A search may be offered a patient's number by mistake.
    real = places([name for m in spec.models if m.formula for name in m.formula.inputs])
    real |= {table.find(c.header) for c in (spec.target, *spec.data.design) if c.header}
    offered = places([name for m in spec.models if not m.formula for name in m.inputs])
    found = {
        index: each
        for index, each in identifiers(table, reader).items()
        if index not in real and (index not in offered or each.evidence == Evidence.PERSON)
    }
    if (index := subject_column(table, found)) is None:
        return None, None
    labels, codes = reader.labels(index)
    names = np.array([label.casefold() for label in labels])[codes]
    # A row that names nobody stands alone.
    subjects = codes_of(np.where(names == "", -1 - np.arange(len(names)), codes_of(names))[rows])
    is_repeated = FEWEST_GROUPS <= subjects.max() + 1 < len(np.unique(rows))
    return (table.headers[index], subjects) if is_repeated else (None, None)


def _joined(partitions: list[Codes]) -> Codes:
    """The finest groups that part no group of any partition."""
    if len(partitions) == 1:
        return partitions[0]
    rows = np.arange(len(partitions[0]))
    firsts = [np.unique(each, return_index=True)[1][each] for each in partitions]
    ends = np.tile(rows, len(firsts)), np.concatenate(firsts)
    links = scipy.sparse.coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1]
