from dataclasses import replace

import gazerig
from gazerig import Block, Experiment, Stimulus
from gazerig.presenter import kinds
from gazerig.presenter.kinds.protocol import Material, StimulusKind


class Flashes(StimulusKind):
    """Each line of a file on a screen of its own, last line first."""

    def takes(self, stimulus):
        return bool(stimulus.file and stimulus.file.suffix == ".flash")

    def texts(self, stimulus, experiment):
        return stimulus.file.read_text().splitlines()

    def lay_out(self, stimulus, stimuli):
        pages = [stimuli.screens.text(line, "")[0] for line in self.texts(stimulus, stimuli.experiment)]
        frames = [replace(page, scene=replace(page.scene, page_number=n)) for n, page in enumerate(pages)]
        return Material(frames, lambda presentation: [*map(presentation.hold, presentation.frames[::-1])])


def test_a_new_kind_needs_only_to_be_listed(tmp_path, monkeypatch):
    monkeypatch.setattr(kinds, "KINDS", [Flashes(), *kinds.KINDS])
    (file := tmp_path / "seals.flash").write_text("The seal dived.\nIt came up again.")
    block = Block(stimuli=[Stimulus(file=file, regions={"verb": "came up"}), Stimulus(text="A ship sailed.")])
    experiment = Experiment(steps=[block], calibration={"points": 0})
    assert list(experiment.own_texts()) == ["The seal dived.", "It came up again.", "A ship sailed."]
    data = gazerig.present(experiment, tracker="sim", participant="p01", out=tmp_path / "p01", headless=True)
    assert data.table("screens").filter(kind="text")["trial", "page"].rows() == [("0", 1), ("0", 0), ("1", 0)]
    assert data.table("words").filter(trial="0", page=1)["word"].to_list() == ["It", "came", "up", "again."]
    assert data.table("trials")["doc_id", "complete"].rows() == [("seals", True), (None, True)]
