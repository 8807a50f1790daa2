"""The schema covers every estimator, and both directions reject what it does not declare."""

import re
from inspect import signature
from pkgutil import resolve_name

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skpath import SVMClassifier, load, save
from skpath._persistence.container import read_contents
from skpath._persistence.declarations import ModuleSchema
from skpath._persistence.modules import decode_module, encode_module
from skpath._persistence.schema import CLASSES, SUBJECTS
from skpath.exceptions import ModelFileError
from tests import estimators
from tests._persistence.model_files import edit_object, load_fixture, round_trip
from tests.neural_network.encoders import ConvEncoder


@estimators.every_estimator
def test_public_estimator_round_trips(name, path):
    model, X = estimators.fitted(name), estimators.X
    loaded = round_trip(model, path, [ConvEncoder])
    np.testing.assert_array_equal(estimators.answers(loaded, X), estimators.answers(model, X))
    saved_bytes = path.read_bytes()
    assert b"secret" not in saved_bytes.lower()
    assert b"zyx" not in saved_bytes.lower()
    save(loaded, path)
    assert path.read_bytes() == saved_bytes

    unfitted = round_trip(clone(model), path, [ConvEncoder])
    if name == "TransformerClassifier":  # a local path is not saved
        unfitted.set_params(model_name=model.model_name)
    assert type(unfitted) is type(model)
    assert repr(unfitted.get_params()) == repr(clone(model).get_params())
    assert vars(unfitted).keys() == vars(clone(model)).keys()


def test_every_public_estimator_has_a_schema():
    assert {cls.__name__ for cls in estimators.public_estimators()} <= set(CLASSES)
    assert len(CLASSES) == sum(map(len, SUBJECTS.values()))


@pytest.mark.parametrize("class_name", CLASSES)
def test_schema_declares_the_constructor_parameters(class_name):
    schema = CLASSES[class_name]
    parameters = signature(resolve_name(schema.import_path)).parameters
    assert set(schema.get_names("parameters").values()) == set(parameters)
    assert re.fullmatch(r"(skpath|sklearn)\.\w+:\w+", schema.import_path)


def test_stored_keys_are_independent_of_attribute_names(path):
    names = ["autocoder_context", "context_attention_crf", "lstm"]
    save([load_fixture(name) for name in names], path)
    keys = {key for entry in read_contents(path).objects for key in entry["attributes"]}
    assert {"singleton_counts", "has_consistent_labels_", "rarely_labeled_mask"} <= keys
    assert b"crfs.0.transition_scores" in path.read_bytes()
    assert b"encoder.forward_lstm.weight_ih_l0" in path.read_bytes()


@pytest.mark.parametrize(
    ("name", "class_name", "subject"),
    [
        ("svm", "SVMClassifier", "core"),
        ("cnn", "CNNClassifier", "neural_network"),
        ("autocoder", "AutoCoder", "autocoding"),
    ],
)
def test_save_raises_on_renamed_attribute_and_names_the_schema(name, class_name, subject, path):
    model = load_fixture(name)
    vars(model)["renamed_"] = vars(model).pop("tasks_")
    message = rf"{class_name} .*unknown .*'renamed_'.*missing .*'tasks_'.*schema/{subject}\.py"
    with pytest.raises(ModelFileError, match=message):
        save(model, path)
    assert not path.exists()


def test_save_raises_on_undeclared_class_and_names_the_schema(path):
    cls = type("Matcher", (), {"__module__": "skpath.terminology._matcher"})
    with pytest.raises(ModelFileError, match=r"Matcher .*schema/terminology\.py"):
        save(cls(), path)


@pytest.mark.parametrize("section", ["params", "weights"])
def test_save_raises_on_undeclared_module_name(section, path):
    model = load_fixture("cnn")
    getattr(model.network_, section)["gain"] = np.zeros(1)
    with pytest.raises(ModelFileError, match=rf"{section} .*'gain'.*schema/nn\.py"):
        save(model, path)


@pytest.mark.parametrize("name", ["autocoder_context", "ensemble", "search"])
def test_load_raises_on_missing_or_unknown_key_in_each_class(name, path):
    save(load_fixture(name), path)
    saved_bytes = path.read_bytes()
    for class_name in {entry["class"] for entry in read_contents(path).objects}:
        path.write_bytes(saved_bytes)
        edit_object(path, class_name, lambda entry: entry["attributes"].update(extra_=1))
        with pytest.raises(ModelFileError, match=rf"{class_name} has the unknown keys \['extra_'"):
            load(path)
        for key in list(CLASSES[class_name].get_names("parameters"))[-1:]:
            path.write_bytes(saved_bytes)
            edit_object(path, class_name, lambda entry, key=key: entry["attributes"].pop(key))
            with pytest.raises(ModelFileError, match=rf"{class_name} has the missing .*'{key}'"):
                load(path)


def test_load_raises_on_missing_fitted_attribute(path):
    save(load_fixture("context_mean"), path)
    key = "has_consistent_labels_"
    edit_object(path, "CaseContextClassifier", lambda entry: entry["attributes"].pop(key))
    with pytest.raises(ModelFileError, match=rf"missing keys \['{key}'\]"):
        load(path)


@pytest.mark.parametrize("section", ["params", "weights"])
@pytest.mark.parametrize("change", ["remove", "rename"])
def test_load_raises_on_missing_or_unknown_module_key(section, change, path):
    def edit(entry):
        keys, values = entry["attributes"][section]["dict"]
        if change == "remove":
            del keys[0], values[0]
        else:
            keys[0] = "gain"

    save(load_fixture("cnn"), path)
    edit_object(path, "StoredModule", edit)
    message = "cannot be built" if change == "remove" else "unknown key 'gain'"
    with pytest.raises(ModelFileError, match=message):
        load(path)


def test_opaque_module_names_are_stored_unchanged():
    schema = ModuleSchema(
        "runtime", params="size=n params=kw", weights="inner=own", opaque="params inner"
    )
    state = {"kind": "runtime", "params": {"n": 1, "kw": {"n": 2}}, "weights": {"own.own.x": 3}}
    stored = encode_module({"stored": schema}, state)
    assert stored == {
        "kind": "stored",
        "params": {"size": 1, "params": {"n": 2}},
        "weights": {"inner.own.x": 3},
    }
    assert decode_module({"stored": schema}, stored) == state


def test_unfitted_model_stays_unfitted(path):
    with pytest.raises(NotFittedError):
        round_trip(SVMClassifier(), path).predict(["left"])
