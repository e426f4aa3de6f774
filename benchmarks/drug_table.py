"""Check the drug table against the FDA's NDC directory.

Usage: python benchmarks/drug_table.py DATA_FOLDER
"""

import csv
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from medstress.clinical.drugs import Drug, all_drugs

#: Words of the FDA's class names that each of our allergy groups should carry.
FDA_CLASS = {
    "penicillin": "penicillin",
    "cephalosporin": "cephalosporin",
    "carbapenem": "penem",
    "macrolide": "macrolide",
    "fluoroquinolone": "quinolone",
    "tetracycline": "tetracycline",
    "aminoglycoside": "aminoglycoside",
    "azole": "azole",
    "NSAID": "nonsteroidal",
    "ACE inhibitor": "angiotensin converting",
    "ARB": "angiotensin 2 receptor",
    "beta blocker": "beta-a",
    "statin": "hmg-coa",
    "heparin": "heparin",
    "benzodiazepine": "benzodiazepine",
    "proton pump inhibitor": "proton pump",
    "tricyclic": "tricyclic",
    "morphine-like": "opioid",
    "fentanyl-like": "opioid",
    "platinum": "platinum",
    "amide anaesthetic": "amide local",
}


@dataclass
class Agreement:
    generics_found: int = 0
    brands: int = 0
    brands_found: int = 0
    classes_checked: int = 0
    wrong_brands: list[str] = field(default_factory=list)
    wrong_classes: list[str] = field(default_factory=list)


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def holds(row: dict[str, str], drug: Drug) -> bool:
    listed = " ".join(words(f"{row['NONPROPRIETARYNAME']} {row['SUBSTANCENAME']}"))
    names = (drug.generic, *drug.other_names)
    return any(all(word in listed for word in words(name)) for name in names)


def compare(folder: Path) -> Agreement:
    by_brand, by_substance = defaultdict(list), defaultdict(list)
    with (folder / "fda_ndc/ndc_names_classes.csv").open(
        encoding="utf-8", errors="replace"
    ) as file:
        for row in csv.DictReader(file):
            by_brand[next(iter(words(row["PROPRIETARYNAME"])), "")].append(row)
            for word in set(words(f"{row['NONPROPRIETARYNAME']} {row['SUBSTANCENAME']}")):
                by_substance[word].append(row)
    result = Agreement()
    for drug in all_drugs():
        names = (drug.generic, *drug.other_names)
        rows = [r for name in names for r in by_substance[words(name)[0]] if holds(r, drug)]
        result.generics_found += bool(rows)
        for brand in drug.brands:
            name = words(brand)
            sold = [
                r for r in by_brand[name[0]] if words(r["PROPRIETARYNAME"])[: len(name)] == name
            ]
            result.brands += 1
            result.brands_found += bool(sold)
            if sold and not any(holds(row, drug) for row in sold):
                result.wrong_brands.append(f"{brand} ({drug.generic})")
        classes = " ".join(row["PHARM_CLASSES"] for row in rows).lower().strip()
        if classes and (expected := FDA_CLASS.get(drug.allergy_group or "")):
            result.classes_checked += 1
            if expected not in classes:
                result.wrong_classes.append(drug.generic)
    return result


if __name__ == "__main__":
    found = compare(Path(sys.argv[1]))
    print(f"{len(all_drugs())} drugs, {found.generics_found} in the directory")
    print(f"{found.brands} brands, {found.brands_found} in the directory")
    print("brands of another substance:", found.wrong_brands)
    print(f"{found.classes_checked} allergy groups checked; unconfirmed:", found.wrong_classes)
