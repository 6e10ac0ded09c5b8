from nidsline import formats
from nidsline.accounting import Rows
from nidsline.data import arrays, parts
from nidsline.data.encode import MAX_CATEGORIES, Encoder
from nidsline.files import write_json
from nidsline.parallel import mapped
from nidsline.project import lineage
from nidsline.project.folder import Project
from nidsline.terminal import say

VALUES_AT_ONCE = 1 << 21  # few enough that each piece reuses the memory of one before


def run(project: Project, name: str) -> None:
    scaling, source = project.params().splits[name].scaling, project.split(name)
    with lineage.output(
        project, "encode", name, {"scaling": scaling}, [source], project.encoded(name)
    ) as out:
        split = out.earlier[-1]
        classes, format = list(split["classes"]["train"]), formats.restore(split)
        encoder = Encoder.fit(parts.scan(source / "train"), split["features"], scaling, len(classes) == 1)
        write_json(out.folder / "encoder.json", encoder.record())
        rows = Rows()
        for part in ("train", "validation"):
            index = parts.scan(source / part).select("file", "line", "label").collect(engine="in-memory")
            size = VALUES_AT_ONCE // len(encoder.outputs)
            x = mapped(encoder.transform, (s for f in parts.read(source / part) for s in f.iter_slices(size)))
            y, starts = (
                arrays.class_indices(index["label"], classes),
                arrays.capture_starts(index["file"], format),
            )
            arrays.write(out.folder / part, x, len(encoder.outputs), y, starts)
            index.write_parquet(out.folder / part / "rows.parquet")
            rows.kept += len(y)
        rows.set_aside["test"] = sum(split["classes"]["test"].values())
        out.step |= {
            "rows": rows.record(),
            "classes": classes,
            "columns": len(encoder.outputs),
            "constant": [feature for feature in split["features"] if feature not in encoder.inputs],
        }
    if full := [feature for feature, values in encoder.categories.items() if len(values) == MAX_CATEGORIES]:
        say(f"Only the {MAX_CATEGORIES} commonest values get a column: {', '.join(full)}")
