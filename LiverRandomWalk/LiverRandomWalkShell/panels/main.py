"""What shows at first sight, and the settings."""

from __future__ import annotations

import html
from typing import Any

import ctk
import qt

from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.core.options import METHODS
from LiverRandomWalkLib.core.result import STATUS_MEANINGS, Lesion

from .controls import Section

_COLOURS = {"ok": "#2e9d32", "review": "#d98a00", "failed": "#e03030"}
_LISTED_LESIONS = 8


class MainSection(Section):
    def __init__(self, layout: Any, logic: Any) -> None:
        super().__init__(layout, logic)
        self.volume = self.nodeSelector("CT:", "The CT to segment, in Hounsfield units.", "vtkMRMLScalarVolumeNode")
        self.volume.connect(
            "currentNodeChanged(vtkMRMLNode*)", self.acting(lambda: logic.setVolume(self.volume.currentNode()))
        )
        self.segment = self.button(
            "Segment liver", "Find the liver. Your strokes are kept.", lambda: logic.segment(wait=False)
        )
        self.segment.minimumHeight = 36
        self.progress = self.add("", qt.QProgressBar(), "How far the computation is.")
        self.cancel = self.button("Cancel", "Stop the computation. Nothing is lost.", logic.cancel)
        self.status = self.label()
        self.status.connect("linkActivated(QString)", self.onLink)
        self.places: list[Any] = []

    def onLink(self, link: str) -> None:
        self.logic.jumpTo(self.places[int(link)])

    def show(self) -> None:
        worker = self.logic.worker
        self.volume.setCurrentNode(self.logic.volume)
        self.segment.enabled = self.logic.volume is not None and not worker.busy
        self.progress.visible = self.cancel.visible = worker.busy
        self.progress.value, self.progress.format = round(100 * worker.share), worker.stage
        try:
            summary, problem = self.logic.summary(), worker.error
        except LiverRandomWalkError as error:
            summary, problem = None, str(error)
        lines = [f'<font color="{_COLOURS["failed"]}">{html.escape(problem)}</font>'] if problem else []
        if summary and not worker.busy and self.logic.isOutdated():
            lines.append("<b>The seeds have changed since this result. Click Update or Segment liver.</b>")
        self.status.text = "<br>".join(lines + (self._lines(summary) if summary else []))

    def _lines(self, summary: dict[str, Any]) -> list[str]:
        self.places = []

        def item(text: str, point: Any) -> str:
            self.places.append(point)
            return f"&bull; {html.escape(text)}" + (f' <a href="{len(self.places) - 1}">Show</a>' if point else "")

        status, lesions = summary["status"], summary["lesions"] or []
        lines = (
            []
            if summary["liver_ml"] is None
            else [f"<big><b>Liver: {'at least ' * summary['cut_off']}{summary['liver_ml']:.0f} mL</b></big>"]
        )
        lines.append(f'<b><font color="{_COLOURS[status]}">{status}</font></b>: {STATUS_MEANINGS[status]}')
        lines += map(item, summary["reasons"], summary["reason_points_lps"])
        if status == "failed" and self.logic.seedsNode is not None:
            lines.append("If there is a liver, paint a stroke in it under <i>Correct</i>.")
        lines += (item(str(lesion), lesion.point) for lesion in map(Lesion.from_json, lesions[:_LISTED_LESIONS]))
        if len(lesions) > _LISTED_LESIONS:
            lines.append(f"and {len(lesions) - _LISTED_LESIONS} smaller ones")
        return lines + [f"<i>{html.escape(note)}</i>" for note in summary["notes"]]


class SettingsSection(Section):
    def __init__(self, layout: Any, logic: Any) -> None:
        super().__init__(layout, logic, "Method and parameters")
        self.method = self.choice(
            "Method:",
            "\n".join(f"{name}: {text}" for name, text in METHODS.items()),
            "method",
            {name: name for name in METHODS},
        )
        self.lesions = self.tickBox(
            "Find lesion candidates",
            "Also mark what may be lesions. This is no diagnosis.",
            lambda on: logic.configure(lesions=on),
        )
        self.alpha = self.number(
            "Alpha:",
            "Texture method: the weight of the probability image. 0 is the plain walker.",
            "alpha",
            (-0.01, 1),
            2,
            unset="default",
        )
        self.beta = self.number(
            "Beta:", "The papers' methods: how strongly edges stop the walker.", "beta", (-1, 5000), 0, unset="default"
        )
        self.model = self.path(
            "Model:",
            "A model made by the train command. Leave it empty for the shipped one.",
            ctk.ctkPathLineEdit.Files,
        )
        self.model.connect(
            "currentPathChanged(QString)", self.acting(lambda: logic.configure(model=self.model.currentPath or None))
        )
        self.label("Changes take effect at the next <i>Segment liver</i>.")

    def show(self) -> None:
        method = self.logic.setting("method")
        self.method.currentIndex = list(METHODS).index(method)
        self.lesions.checked = self.logic.setting("lesions")
        self.showNumber(self.alpha, "alpha")
        self.showNumber(self.beta, "beta")
        if self.model.currentPath != (self.logic.setting("model") or ""):
            self.model.currentPath = self.logic.setting("model") or ""
        self.alpha.enabled, self.beta.enabled, self.model.enabled = (
            method == "texture",
            method != "fused",
            method != "anatomy",
        )
