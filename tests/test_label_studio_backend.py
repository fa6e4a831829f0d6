import json

import pytest

from tests.serving import serving

TEXT = "😀\n我们在北海市见到了王明先生。"
LABELS = '<Label value="PER"/><Label value="LOC"/>'


def config(labels=LABELS, text='value="$body"'):
    return f'<View><Labels name="ner" toName="story">{labels}</Labels><View><Text name="story" {text}/></View></View>'


@pytest.fixture(scope="module")
def client(ner):
    with serving(ner) as client:
        yield client


def predict(client, label_config, *data):
    body = json.dumps({"label_config": label_config, "tasks": [{"id": 1, "data": one} for one in data], "params": {}})
    return client.post("/predict", content=body, headers={"Content-Type": "application/json"})


def labels_of(response):
    results = response.json()["results"]
    return [[(r["from_name"], r["value"]["text"], *r["value"]["labels"]) for r in one["result"]] for one in results]


def test_connecting(client, ner):
    setup = {"project": "1.1", "schema": config(), "access_token": "secret", "extra_params": None}
    assert client.post("/setup", json=setup).json() == {"model_version": ner.version}
    assert client.post("/webhook", json={"action": "ANNOTATION_CREATED"}).status_code == 200


def test_each_task_gets_a_prediction_in_order_with_the_projects_names(client, ner):
    response = predict(client, config(), {"body": ""}, {"body": TEXT}, {"body": 7}, {}, {"$undefined$": TEXT})
    found = [("ner", "北海市", "LOC"), ("ner", "王明", "PER")]
    assert labels_of(response) == [[], found, [], [], found]
    prediction = response.json()["results"][1]
    assert prediction["model_version"] == ner.version
    assert prediction["score"] == pytest.approx(min(entity.score for entity in ner(TEXT)), abs=1e-4)
    region = prediction["result"][0]
    assert (region["to_name"], region["type"]) == ("story", "labels")
    assert TEXT[region["value"]["start"] : region["value"]["end"]] == "北海市"


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ('<Label value="per"/>', "per"),
        ('<Label value="Person" predicted_values="X, PER"/>', "Person"),
        ('<Label value="Person" alias="PER"/>', "PER"),
    ],
)
def test_only_the_projects_labels_are_predicted(client, label, name):
    assert labels_of(predict(client, config(label), {"body": TEXT})) == [[("ner", "王明", name)]]


def test_several_texts_in_a_task_are_each_predicted(client):
    second = f'<Labels name="other" toName="head">{LABELS}</Labels><Text name="head" value="$meta.title"/>'
    task = {"body": "王明说，北海市很冷。", "meta": {"title": "李华昨天去了山东省。"}}
    (found,) = labels_of(predict(client, f"<View>{config()}{second}</View>", task))
    assert [row[:2] for row in found] == [("ner", "王明"), ("ner", "北海市"), ("other", "李华"), ("other", "山东省")]


@pytest.mark.parametrize(
    ("label_config", "text", "words"),
    [
        ("<View>", TEXT, "not plain XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><View>&b;</View>', TEXT, "not plain XML"),
        (config('<Label value="Drug"/>'), TEXT, "LOC, PER"),
        (config(text='value="$body" valueType="url"'), TEXT, "fetches no URL"),
        (f"<View>{config() * 33}</View>", TEXT, "over 32"),
        (config(), "a\ud83d", "lone surrogate"),
    ],
    ids=range(6),
)
def test_what_cannot_be_predicted_is_refused_with_its_cause(client, label_config, text, words):
    response = predict(client, label_config, {"body": text})
    assert response.status_code == 422
    assert words in response.json()["detail"]
