from nidsline import formats
from nidsline.accounting import Rows
from nidsline.data import arrays, parts
from nidsline.data.encode import Encoder
from nidsline.files import write_json
from nidsline.parallel import mapped
from nidsline.project import lineage
from nidsline.project.folder import Project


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
            x = mapped(encoder.transform, parts.read(source / part))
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
