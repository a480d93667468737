"""Accepting and rejecting lesions."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.result import Lesion

from ..scene import results, roles
from ..worker import Job
from .segmenting import Segmenting
from .workspace import Workspace


@dataclass(frozen=True)
class Decisions:
    """What was decided by a click. A lesion that a stroke accepted is the seed editor's to undo."""

    accepted: frozenset[int] = frozenset()
    rejected: tuple[Lesion, ...] = ()
    noLesions: bool = False


class Lesions:
    def __init__(self, workspace: Workspace, segmenting: Segmenting) -> None:
        self.workspace, self.segmenting = workspace, segmenting

    def decisions(self) -> Decisions:
        node = self.workspace.node(results.RESULT)
        if node is None:
            return Decisions()
        record, rejected = results.storedRecord(node), self.segmenting.rejected()
        accepted = {lesion.number for lesion in record.lesions or () if not lesion.candidate}
        accepted -= {*(roles.stored(node, "Painted") or []), *(lesion.number for lesion in rejected)}
        return Decisions(frozenset(accepted), rejected, record.no_lesions)

    def decide(self, decisions: Decisions) -> Job[Any] | None:
        """Gives the job that takes rejected lesions out of the result or puts them back, if one is needed."""
        snapshot = self.workspace.snapshot()
        painted = set(roles.stored(snapshot.node, "Painted") or []) - decisions.accepted
        record = snapshot.record.with_lesions_accepted(decisions.accepted | painted).with_no_lesions(
            decisions.noLesions
        )
        results.storeRecord(snapshot.node, record)
        roles.store(snapshot.node, "Painted", sorted(painted))
        self.workspace.notify()
        if decisions.rejected == self.segmenting.rejected():
            return None
        self.workspace.configure(rejected=[vars(lesion) for lesion in decisions.rejected])
        return self.segmenting.update()

    def accept(self, numbers: Collection[int] | None = None) -> None:
        """Count these candidates as lesions, or all of them."""
        now = self.decisions()
        self.decide(Decisions(now.accepted | {lesion.number for lesion in self._chosen(numbers)}, now.rejected))

    def reject(self, numbers: Collection[int]) -> Job[Any] | None:
        now, chosen = self.decisions(), self._chosen(numbers)
        if set(numbers) & set(roles.stored(self.workspace.node(results.RESULT), "Painted") or []):
            raise InputError("That lesion was painted. Erase its stroke to remove it.")
        return self.decide(Decisions(now.accepted - set(numbers), tuple(dict.fromkeys(now.rejected + chosen))))

    def restore(self, number: int) -> Job[Any] | None:
        now = self.decisions()
        return self.decide(Decisions(now.accepted, tuple(own for own in now.rejected if own.number != number)))

    def confirmNone(self, isConfirmed: bool = True) -> Job[Any] | None:
        """Say that the liver has no lesions, which rejects every candidate."""
        now, lesions = self.decisions(), self._chosen(None) if isConfirmed else ()
        if any(not lesion.candidate for lesion in lesions):
            raise InputError("There are accepted lesions. Reject them first.")
        return self.decide(Decisions(now.accepted, tuple(dict.fromkeys(now.rejected + lesions)), isConfirmed))

    def _chosen(self, numbers: Collection[int] | None) -> tuple[Lesion, ...]:
        return self.workspace.snapshot().record.lesions_numbered(numbers)
