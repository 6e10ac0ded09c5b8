from nidsline import formats
from nidsline.accounting import Rows
from nidsline.data import arrays
from nidsline.data.encode import Encoder
from nidsline.digests import file_digest
from nidsline.files import read_json, remove, write_json
from nidsline.model import storage
from nidsline.model.fitting import Prepared, fit
from nidsline.project import lineage
from nidsline.project.folder import Project
from nidsline.project.settings import BUILT_IN_CODE


def run(project: Project, name: str) -> None:
    experiment = project.params().experiments[name]
    encoded, train_on = project.encoded(experiment.split), project.encoded(experiment.train_on)
    settings = experiment.settings.model_dump() | {"recipe": experiment.recipe}
    with lineage.output(
        project, "train", name, settings, [encoded, train_on], project.model(name), finish=storage.seal
    ) as out:
        real = arrays.read(encoded / "train")
        data = Prepared(
            format=formats.restore(lineage.latest(out.earlier, "split")),
            classes=lineage.latest(out.earlier, "encode")["classes"],
            encoder=Encoder.restore(read_json(encoded / "encoder.json")),
            real=real,
            train=real if train_on == encoded else arrays.read(train_on / "train"),
            validation=arrays.read(encoded / "validation"),
        )
        model, record = fit(name, data, experiment.settings, project.checkpoints(name))
        model.simulated = out.step["simulated"]
        storage.save(model, out.folder)
        write_json(out.folder / "run.json", record)
        out.step |= {"rows": Rows(record["train_rows"]).record(), "model": model.id}
        if experiment.code != BUILT_IN_CODE:
            out.step["inputs"][experiment.code] = file_digest(out.folder / storage.CODE)
    remove(project.checkpoints(name))
