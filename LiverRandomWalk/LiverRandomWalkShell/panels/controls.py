"""Making controls. Each takes a tooltip, so none can be left without."""

from __future__ import annotations

import html
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Callable

import ctk
import qt
import slicer

from LiverRandomWalkLib.core.errors import LiverRandomWalkError


class Section:
    """A part of the panel. `refresh` shows the logic's state; controls do not act while it runs."""

    def __init__(self, layout: Any, logic: Any, title: str = "") -> None:
        self.logic, self.refreshing = logic, False
        self.box = ctk.ctkCollapsibleButton() if title else qt.QWidget()
        if title:
            self.box.text, self.box.collapsed = title, True
            self.box.connect("contentsCollapsed(bool)", self.onCollapsed)
        self.isOpen = not title
        self.form = qt.QFormLayout(self.box)
        layout.addWidget(self.box)

    def onCollapsed(self, collapsed: bool) -> None:
        self.isOpen = not collapsed
        self.logic.notify()

    def show(self) -> None:
        """Bring the controls up to date."""

    def refresh(self) -> None:
        self.refreshing = True
        try:
            self.show()
        finally:
            self.refreshing = False

    def acting(self, action: Callable[[], object]) -> Callable[[], None]:
        """A handler that takes no signal arguments, and turns the library's errors into a dialog."""

        def handler() -> None:
            if self.refreshing:
                return
            try:
                action()
            except LiverRandomWalkError as error:
                slicer.util.errorDisplay(str(error))
            self.logic.notify()

        return handler

    def add(self, title: str, widget: Any, tip: str) -> Any:
        widget.toolTip = tip
        self.form.addRow(title, widget) if title else self.form.addRow(widget)
        return widget

    def button(self, text: str, tip: str, action: Callable[[], object]) -> Any:
        widget = self.add("", qt.QPushButton(text), tip)
        widget.connect("clicked()", self.acting(action))
        return widget

    def tickBox(self, text: str, tip: str, action: Callable[[bool], object]) -> Any:
        widget = self.add("", qt.QCheckBox(text), tip)
        widget.connect("toggled(bool)", self.acting(lambda: action(widget.checked)))
        return widget

    def choice(self, title: str, tip: str, setting: str, texts: Mapping[str, str]) -> Any:
        widget = self.add(title, qt.QComboBox(), tip)
        widget.addItems(list(texts.values()))
        widget.connect(
            "currentIndexChanged(int)",
            self.acting(lambda: self.logic.configure(**{setting: list(texts)[widget.currentIndex]})),
        )
        return widget

    def number(
        self,
        title: str,
        tip: str,
        setting: str,
        limits: Sequence[float],
        decimals: int,
        suffix: str = "",
        unset: str = "not given",
    ) -> Any:
        """Its lowest value stands for None."""
        widget = self.add(title, qt.QDoubleSpinBox(), tip)
        widget.decimals, widget.suffix, widget.specialValueText, widget.keyboardTracking = (
            decimals,
            suffix,
            unset,
            False,
        )
        widget.setRange(*limits)
        widget.singleStep = 10.0**-decimals
        widget.connect(
            "valueChanged(double)",
            self.acting(
                lambda: self.logic.configure(**{setting: widget.value if widget.value > widget.minimum else None})
            ),
        )
        return widget

    def showNumber(self, widget: Any, setting: str) -> None:
        value = self.logic.setting(setting)
        widget.value = widget.minimum if value is None else value

    def nodeSelector(self, title: str, tip: str, className: str, noneText: str = "") -> Any:
        widget = slicer.qMRMLNodeComboBox()
        widget.nodeTypes, widget.showChildNodeTypes = [className], False
        widget.addEnabled = widget.removeEnabled = False
        widget.noneEnabled, widget.noneDisplay = True, noneText or "None"
        widget.setMRMLScene(slicer.mrmlScene)
        return self.add(title, widget, tip)

    def path(self, title: str, tip: str, filters: int) -> Any:
        widget = ctk.ctkPathLineEdit()
        widget.filters, widget.showHistoryButton = filters, False
        return self.add(title, widget, tip)

    def label(self, text: str = "") -> Any:
        widget = qt.QLabel(text)
        widget.wordWrap, widget.textFormat = True, qt.Qt.RichText
        self.form.addRow(widget)
        return widget


def tableText(rows: Iterable[Sequence[str]]) -> str:
    cells = "".join(
        f'<tr><td>{html.escape(name)}</td><td align="right">{html.escape(value)}</td></tr>' for name, value in rows
    )
    return f'<table width="100%">{cells}</table>'


def figuresText(rows: Callable[[], Iterable[Sequence[str]]]) -> str:
    """The figures, or in their place the reason why there are none."""
    try:
        return tableText(rows())
    except LiverRandomWalkError as error:
        return html.escape(str(error))


def askFile(title: str, filters: Mapping[str, str]) -> str:
    """A file name to save to, or "". Some systems' dialogs do not add the extension, so one filter's is added here."""
    path = qt.QFileDialog.getSaveFileName(
        slicer.util.mainWindow(), title, "", ";;".join(f"{name} (*{suffix})" for suffix, name in filters.items())
    )
    if not path or path.lower().endswith(tuple(filters)):
        return path
    path += next(iter(filters))
    return path if not os.path.exists(path) or slicer.util.confirmYesNoDisplay("That file exists. Replace it?") else ""
