"""Making controls. Each takes a tooltip, so none can be left without."""

from __future__ import annotations

import html
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Callable, NamedTuple

import ctk
import qt
import slicer

from LiverRandomWalkLib.core.errors import LiverRandomWalkError
from LiverRandomWalkLib.core.result import FAILED, OK, REVIEW

from ..logic.logic import LiverRandomWalkLogic

COLOURS = {OK: "#2e9d32", REVIEW: "#d98a00", FAILED: "#e03030"}


class Link(NamedTuple):
    text: str
    action: str
    number: int


class Section:
    """A part of the panel. `refresh` shows the logic's state; controls do not act while it runs."""

    box: Any
    form: Any
    _isCollapsible: bool

    def __init__(self, place: Any, logic: LiverRandomWalkLogic, title: str = "") -> None:
        """`place` is the panel's layout, or another section, whose box this one then goes on in."""
        self.logic, self.workspace = logic, logic.workspace
        self._isRefreshing = False
        self._bindings: dict[str, Callable[[Any], object]] = {}
        self._shown: dict[str, Any] = {}
        self._titles: dict[int, Any] = {}  # the label beside each control
        if isinstance(place, Section):
            self.box, self.form, self._isCollapsible = place.box, place.form, place._isCollapsible
            return
        self.box, self._isCollapsible = ctk.ctkCollapsibleButton() if title else qt.QWidget(), bool(title)
        if title:
            self.box.text, self.box.collapsed = title, True
            self.box.connect("contentsCollapsed(bool)", self.acting())
        # A QFormLayout can give a wrapping label too little height, which would hide its last lines.
        self.form = qt.QGridLayout(self.box)
        self.form.setColumnStretch(1, 1)
        place.addWidget(self.box)

    @property
    def isOpen(self) -> bool:
        return not (self._isCollapsible and self.box.collapsed)

    def show(self) -> None:
        """Bring up to date the controls that are bound to no setting."""

    def bind(self, setting: str, show: Callable[[Any], object]) -> None:
        """Show a setting only when it or the volume has changed: the user may be typing in its control."""
        self._bindings[setting] = show

    def refresh(self) -> None:
        self._isRefreshing = True
        try:
            for setting, show in self._bindings.items():
                state = self.workspace.volume, self.workspace.setting(setting)
                if self._shown.get(setting) != state:
                    self._shown[setting] = state
                    show(state[1])
            self.show()
        finally:
            self._isRefreshing = False

    def acting(self, *actions: Callable[[], object]) -> Callable[[], None]:
        """A handler that takes no signal arguments, and turns the library's errors into a dialog."""

        def handler() -> None:
            if self._isRefreshing:
                return
            try:
                for action in actions:
                    action()
            except LiverRandomWalkError as error:
                slicer.util.errorDisplay(str(error))
            self.workspace.notify()

        return handler

    def setter(self, setting: str, value: Callable[[], object]) -> Callable[[], None]:
        return self.acting(lambda: self.workspace.configure(**{setting: value()}))

    def add(self, title: str, widget: Any, tip: str) -> Any:
        widget.toolTip = tip
        row = self.form.rowCount()
        if title:
            self._titles[id(widget)] = qt.QLabel(title)
            self.form.addWidget(self._titles[id(widget)], row, 0)
            self.form.addWidget(widget, row, 1)
        else:
            self.form.addWidget(widget, row, 0, 1, 2)
        return widget

    def button(self, text: str, tip: str, *actions: Callable[[], object]) -> Any:
        widget = self.add("", qt.QPushButton(text), tip)
        widget.connect("clicked()", self.acting(*actions))
        return widget

    def buttons(self, *entries: tuple[str, str, Callable[[], object]], columns: int) -> list[Any]:
        """A grid of buttons, each with its text, tip and action."""
        grid, widgets = qt.QGridLayout(), []
        grid.setSpacing(2)
        for index, (text, tip, action) in enumerate(entries):
            widgets.append(qt.QPushButton(text))
            widgets[-1].toolTip = tip
            widgets[-1].connect("clicked()", self.acting(action))
            grid.addWidget(widgets[-1], index // columns, index % columns)
        self.form.addLayout(grid, self.form.rowCount(), 0, 1, 2)
        return widgets

    def showRow(self, widget: Any, isShown: bool) -> None:
        widget.visible = self._titles[id(widget)].visible = isShown

    def linkLabel(self, onLink: Callable[[str, int], None]) -> Any:
        """A label for tables with a `Link` in some cells."""

        def handler(link: str) -> None:
            action, number = link.split(":")
            self.acting(lambda: onLink(action, int(number)))()

        widget = self.label()
        widget.connect("linkActivated(QString)", handler)
        return widget

    def tickBox(self, text: str, tip: str, action: Callable[[bool], object]) -> Any:
        widget = self.add("", qt.QCheckBox(text), tip)
        widget.connect("toggled(bool)", self.acting(lambda: action(widget.checked)))
        return widget

    def switch(self, text: str, tip: str, setting: str) -> Any:
        widget = self.tickBox(text, tip, lambda isOn: self.workspace.configure(**{setting: isOn}))
        self.bind(setting, lambda isOn: widget.setChecked(bool(isOn)))
        return widget

    def choice(self, title: str, tip: str, setting: str, texts: Mapping[str, str]) -> Any:
        widget, values = self.add(title, qt.QComboBox(), tip), list(texts)
        widget.addItems(list(texts.values()))
        widget.connect("currentIndexChanged(int)", self.setter(setting, lambda: values[widget.currentIndex]))
        self.bind(setting, lambda value: widget.setCurrentIndex(values.index(value) if value in values else -1))
        return widget

    def number(self, title: str, tip: str, setting: str, limits: Sequence[float], decimals: int, unit: str = "") -> Any:
        """Its lowest value stands for None."""
        widget = self.add(title, qt.QDoubleSpinBox(), tip)
        widget.decimals, widget.singleStep, widget.keyboardTracking = decimals, 10.0**-decimals, False
        widget.suffix, widget.specialValueText = unit, "not given"
        widget.setRange(*limits)
        onChange = self.setter(setting, lambda: widget.value if widget.value > limits[0] else None)
        widget.connect("valueChanged(double)", onChange)
        self.bind(setting, lambda value: widget.setValue(limits[0] if value is None else value))
        return widget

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
        return self.add("", widget, "")


def tableText(rows: Iterable[Sequence[str | Link]]) -> str:
    def shown(cell: str | Link) -> str:
        if isinstance(cell, Link):
            return f'<a href="{cell.action}:{cell.number}">{html.escape(cell.text)}</a>'
        return html.escape(cell)

    lines = []
    for name, *values in rows:
        cells = "".join(f'<td align="right">{shown(value)}</td>' for value in values)
        lines.append(f"<tr><td>{shown(name)}</td>{cells}</tr>")
    return f'<table width="100%">{"".join(lines)}</table>'


def statusText(status: str, reasons: Sequence[str] = ()) -> str:
    word = f'<b><font color="{COLOURS[status]}">{status}</font></b>'
    return "<br>".join([word, *(f"&bull; {html.escape(reason)}" for reason in reasons)])


def askFile(title: str, filters: Mapping[str, str]) -> str:
    """A file name to save to, or "". Some systems' dialogs do not add the extension, so one filter's is added here."""
    kinds = ";;".join(f"{name} (*{suffix})" for suffix, name in filters.items())
    path = qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), title, "", kinds)
    if not path or path.lower().endswith(tuple(filters)):
        return path
    suffix = next(iter(filters))
    path = path.removesuffix(f".{suffix.rpartition('.')[2]}") + suffix  # macOS adds only the last part of one
    return path if not os.path.exists(path) or slicer.util.confirmYesNoDisplay("That file exists. Replace it?") else ""
