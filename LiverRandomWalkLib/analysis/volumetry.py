"""The figures of one liver."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.patch import Patch
from ..core.result import ESTIMATE, Result
from ..core.segmentation import without
from ..core.structures import HEPATIC_VEINS, LESIONS, LIVER, PORTAL_VEIN, SEGMENTS, SPLEEN, VEINS
from ..core.volume import Volume
from .attenuation import fat_grade, tissue_hu
from .clinical import Patient
from .lesions import accepted_lesions
from .parts import Figures, measure_parts

NOT_ASSESSED = "lesions not assessed"


@dataclass(frozen=True)
class Volumetry:
    """The lesion figures are None unless the user accepted or supplied lesions."""

    total_ml: float
    lesion_ml: float | None
    lesion_free_ml: float | None
    candidate_ml: float | None
    mean_hu: float
    sd_hu: float
    craniocaudal_mm: float
    bsa_mosteller_m2: float | None
    standard_vauthey_ml: float | None
    standard_urata_ml: float | None
    lower_bound: bool
    structures_ml: dict[str, float]  # of all but the liver, its lesions and its segments, by name
    lesion_percent: float | None  # the tumour burden
    parenchyma_hu: float | None
    spleen_hu: float | None
    liver_minus_spleen_hu: float | None
    fat: str | None  # None unless the scan shows that it is unenhanced
    spleen_lower_bound: bool
    parts: Figures | None  # None without segments
    segments_checked: bool

    @property
    def parts_note(self) -> str:
        """What the figures of the parts rest on."""
        has_veins = PORTAL_VEIN.name in self.structures_ml or HEPATIC_VEINS.name in self.structures_ml
        note = f"Left out of functional volumes: {left_out(self.lesion_ml is not None, has_veins)}."
        return note if self.segments_checked else f"{ESTIMATE} {note}"

    def rows(self) -> list[tuple[str, str]]:
        """Names and values for people to read."""
        rows = [("Total liver volume", amount(f"{self.total_ml:.0f} mL", self.lower_bound))]
        if self.lesion_ml == 0:
            rows.append(("Lesions", "none, confirmed"))
        elif self.lesion_ml is None:
            rows += [("Lesion and lesion-free volume", NOT_ASSESSED)]
        else:
            rows.append(("Lesion volume", amount(f"{self.lesion_ml:.1f} mL", self.lower_bound)))
            rows.append(("Lesion-free volume", amount(f"{self.lesion_free_ml:.0f} mL", self.lower_bound)))
        if self.lesion_percent:
            rows.append(("Tumour burden", f"{self.lesion_percent:.1f} %"))
        if self.candidate_ml:
            rows += [("Lesion candidates, not subtracted", f"{self.candidate_ml:.1f} mL")]
        rows.append(("Attenuation, vessels included", f"{self.mean_hu:.0f} ± {self.sd_hu:.0f} HU"))
        rows += self._attenuation_rows()
        rows.append(("Craniocaudal length", amount(f"{self.craniocaudal_mm:.0f} mm", self.lower_bound)))
        if self.bsa_mosteller_m2:
            vauthey = f"{self.standard_vauthey_ml:.0f} mL" if self.standard_vauthey_ml else "for adults only"
            rows.append(("Body surface area (Mosteller)", f"{self.bsa_mosteller_m2:.2f} m²"))
            rows.append(("Standard volume (Vauthey)", vauthey))
            rows.append(("Standard volume (Urata)", f"{self.standard_urata_ml:.0f} mL"))
        for name, ml in self.structures_ml.items():
            rows.append((name, amount(f"{ml:.1f} mL", name == SPLEEN.name and self.spleen_lower_bound)))
        return rows

    def _attenuation_rows(self) -> list[tuple[str, str]]:
        values = (self.parenchyma_hu, self.spleen_hu, self.liver_minus_spleen_hu)
        names = ("Attenuation of the parenchyma", "Attenuation of the spleen", "Parenchyma minus spleen")
        rows = [(name, f"{round(hu)} HU") for name, hu in zip(names, values) if hu is not None]
        if self.fat or self.spleen_hu is not None:
            rows.append(("Fatty liver", self.fat or "not graded: needs an unenhanced scan"))
        return rows


def left_out(are_lesions_assessed: bool, has_veins: bool) -> str:
    """What a functional volume does not count."""
    if are_lesions_assessed:
        return "accepted lesions and the drawn veins" if has_veins else "accepted lesions; no veins are drawn"
    return f"{'the drawn veins' if has_veins else 'nothing'}; {NOT_ASSESSED}"


def amount(text: str, is_lower_bound: bool) -> str:
    return f"at least {text}" if is_lower_bound else text


def measure(scan: Volume, result: Result, patient: Patient) -> Volumetry:
    """`scan` is in Hounsfield units, on the result's grid. Attenuation leaves out accepted lesions."""
    liver, lesions = result.segmentation[LIVER], accepted_lesions(result)
    total_ml, lesion_ml = liver.volume_ml, None if lesions is None else lesions.volume_ml
    healthy = liver.voxels if lesions is None else without(liver, lesions).voxels
    sums = np.zeros(3)  # of voxels, their values and their squares, each slice at its thickness
    for plane, inside, width in zip(scan.voxels[liver.box], healthy, liver.grid.widths(0)[liver.box[0]]):
        values = np.maximum(plane[inside].astype(float), -1024)
        sums += width * np.array([len(values), values.sum(), np.square(values).sum()])
    mean, square = sums[1:] / max(sums[0], 1e-9)
    masks = result.segmentation
    veins = [masks[vein] for vein in VEINS if vein in masks]
    parenchyma_hu = tissue_hu(scan, liver, [*veins, masks.get(LESIONS, Patch.zeros(liver.grid))])
    spleen_hu = tissue_hu(scan, masks[SPLEEN]) if SPLEEN in masks else None
    return Volumetry(
        total_ml=total_ml,
        lesion_ml=lesion_ml,
        lesion_free_ml=None if lesion_ml is None else total_ml - lesion_ml,
        candidate_ml=sum(lesion.volume_ml for lesion in result.lesions or () if lesion.candidate) or None,
        mean_hu=float(mean),
        sd_hu=float(np.sqrt(max(square - mean * mean, 0))),
        craniocaudal_mm=_length_mm(liver.volume),
        bsa_mosteller_m2=patient.bsa_m2,
        standard_vauthey_ml=patient.vauthey_ml,
        standard_urata_ml=patient.urata_ml,
        lower_bound=result.cut_off,
        structures_ml={
            structure.name: ml for structure, ml in result.structures_ml.items() if structure not in SEGMENTS
        },
        lesion_percent=None if lesion_ml is None or result.cut_off else 100 * lesion_ml / total_ml,
        parenchyma_hu=parenchyma_hu,
        spleen_hu=spleen_hu,
        liver_minus_spleen_hu=None if parenchyma_hu is None or spleen_hu is None else parenchyma_hu - spleen_hu,
        fat=fat_grade(parenchyma_hu, spleen_hu, result.aorta_hu),
        spleen_lower_bound=result.spleen_cut_off,
        parts=measure_parts(result),
        segments_checked=result.segments_checked,
    )


def _length_mm(liver: Volume) -> float:
    """Along the patient's long axis, which tilted slices do not follow. The extremes lie at the ends of rows."""
    slices, rows = np.nonzero(liver.voxels.any(axis=2))
    first, last = liver.voxels.argmax(axis=2), liver.voxels.shape[2] - 1 - liver.voxels[..., ::-1].argmax(axis=2)
    heights = [liver.grid.points(np.column_stack([slices, rows, end[slices, rows]]))[:, 2] for end in (first, last)]
    return float(np.ptp(heights) + np.abs(liver.grid.affine[2, :3]).max())
