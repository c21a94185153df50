"""The exports that are made of callers and callees, read by Graphviz and callgrind_annotate."""
import collections
import json
import re
from xml.etree import ElementTree

import pytest
from planted import HOSTILE, plant_hostile, plant_job

PAIRS = """\
events: Ir Dr
fl=app.c
fn=main
1 100 1
cfn=(1) (2 cases)
calls=3 10
2 700 20
cfn=tail
calls=1 20
3 200 4
fn=(1)
10 700 20
cfn=(1)
calls=5 10
11 400 9
fn=tail
20 200 4
"""


@pytest.fixture(scope="module")
def job(shared_work):
    plant_job(shared_work.path / "rec")
    plant_hostile(shared_work.path / "hostile")
    (shared_work.path / "pairs").write_text(PAIRS)
    return shared_work


class Graph:
    """As Graphviz understands it: the lines of text of each node and edge."""

    def __init__(self, work, source, *flags):
        text = work.assay("export", "--format", "dot", *flags, source).stdout
        done = work.run("dot", "-Tjson", input=text)
        assert done.stderr == ""
        graph = json.loads(done.stdout)
        self.caption = " ".join(self.lines(graph))
        self.nodes, self.colours, names = {}, {}, []
        for node in graph.get("objects", []):
            names.append(node["tooltip"].rsplit(" (", 1)[0])
            self.nodes[names[-1]] = self.lines(node)
            self.colours[names[-1]] = bytes.fromhex(node["fillcolor"][1:])
        self.edges = {(names[edge["tail"]], names[edge["head"]]): " ".join(self.lines(edge))
                      for edge in graph.get("edges", [])}

    @staticmethod
    def lines(item):
        return [step["text"].strip() for step in item["_ldraw_"] if step["op"] == "T"]


def test_graph_has_the_planted_shares(job):
    graph = Graph(job, "rec")
    assert graph.nodes["solve"] == ["app", "solve", "66.67%", "(33.33%)"]
    assert graph.nodes["walk"] == ["app", "walk", "31.67%", "(25.00%)"]
    assert graph.edges == {
        ("main", "solve"): "58.33%", ("solve", "dot"): "33.33% inlined", ("main", "walk"): "31.67%",
        ("walk", "walk"): "25.00%", ("start_thread", "solve"): "8.33%",
        ("walk", "memcpy"): "6.67%", ("[cut]", "memcpy"): "1.67%"}
    hot, cold = graph.colours["main"], graph.colours["[cut]"]
    assert max(hot) == hot[0] and max(cold) == cold[2]


def test_one_thread_and_one_routine(job):
    graph = Graph(job, "rec", "--thread", "worker")
    assert set(graph.nodes) == {"start_thread", "solve", "dot"}
    assert "500 ms" in graph.caption and "--thread worker" in graph.caption
    graph = Graph(job, "rec", "--focus", "walk")
    assert set(graph.nodes) == {"main", "walk", "memcpy"} and graph.nodes["walk"][2] == "100.00%"
    assert "nothing to draw" in Graph(job, "rec", "--focus", "absent").caption


def test_pruning_strands_no_node(work):
    thin = "".join(f"main;via{i};inner{i};common 20\nroot{i};stray 20\n" for i in range(3))
    (work.path / "in").write_text(thin + "main;big 9860\nmain;small 45\nmain;big;shared 51\n"
                                  "main;shared 9\nmain;big;tiny;lone 5\n")
    graph = Graph(work, "in")
    assert graph.edges == {("main", "big"): "98.28%", ("big", "shared"): "0.51%",
                           ("main", "common"): "via 2 more"}
    assert graph.nodes["stray"][0] == "(callers not shown)"
    assert "5 of 17 nodes (from 0.5% up)" in graph.caption
    assert set(Graph(work, "in", "--edge-threshold", "99%").edges) == set(graph.edges)
    assert set(Graph(work, "in", "--max-nodes", "2").nodes) == {"main", "big"}
    assert set(Graph(work, "in", "--max-nodes", "1", "--focus", "shared").nodes) == {"shared"}
    whole = Graph(work, "in", "--node-threshold", "0", "--edge-threshold", "0")
    assert (len(whole.nodes), len(whole.edges)) == (17, 18)


def test_graph_of_pairs_has_calls(job):
    graph = Graph(job, "pairs")
    assert graph.nodes["(2 cases)"][-3:] == ["70.00%", "(70.00%)", "8×"]
    assert graph.edges["main", "(2 cases)"] == "70.00% 3×"
    assert graph.edges["(2 cases)", "(2 cases)"].endswith("5×")
    assert set(Graph(job, "pairs", "--focus", "tail").nodes) == {"main", "tail"}


def test_names_stay_text_in_a_graph(job):
    names = ["operator<<", "f(T&&)", r"\N\G\n", "{a|b}", HOSTILE[1]]
    (job.path / "odd").write_text("".join(f"{name} 1\n" for name in names))
    for source, wanted in (("odd", set(names)),
                           ("hostile", {*HOSTILE[:2], "new\\x0aline", "bad\\xff"})):
        done = job.assay("export", "--format", "callgraph", source)
        picture = ElementTree.fromstring(done.stdout)
        tips = {link.get("{http://www.w3.org/1999/xlink}title").rsplit(" (", 1)[0]
                for link in picture.findall(".//{*}a")}
        assert wanted <= {text.text for text in picture.findall(".//{*}text")} & tips


def annotate(work, source, *flags, event="cpu", inclusive="no"):
    """{function: value} by callgrind_annotate, which has a row for each of a function's files."""
    work.assay("export", "--format", "callgrind", "-o", "callgrind.out", *flags, source)
    done = work.run("callgrind_annotate", "--auto=no", "--threshold=100", "--show-percs=no",
                    f"--show={event}", f"--sort={event}", f"--inclusive={inclusive}",
                    "callgrind.out")
    assert done.stderr == ""
    values = collections.Counter()
    table = done.stdout.split("file:function")[1]
    for value, name in re.findall(r"^ *([\d,]+) +[^:\n]*:(.*?)(?: \[[^[]*\])?$", table, re.M):
        values[name] += int(value.replace(",", ""))
    return +values


@pytest.mark.parametrize("source, metric", [("rec", "cpu"), ("rec", "heap-peak"), ("pairs", "Dr")])
def test_callgrind_agrees_with_the_flat_view(job, source, metric):
    rows = job.report("flat", "--metric", metric, of=source)["rows"]
    for key, inclusive in (("self", "no"), ("total", "yes")):
        assert annotate(job, source, event=metric.replace("-", "_"), inclusive=inclusive) == {
            row["name"]: row[key] for row in rows if row[key]}


def test_callgrind_has_lines_and_objects(job):
    text = job.assay("export", "--format", "callgrind", "--metric", "cpu", "rec").stdout
    assert "\nevents: cpu\n" in text and "calls=0" not in text and "pid:" not in text
    (job.path / "again").write_text(text)

    def own_costs(source):
        return {(row["function"], row["file"], row["line"], row["module"]): row["self"]
                for row in job.report("flat", "--by", "line", of=source)["rows"]
                if row["self"]}

    assert own_costs("again") == own_costs("rec")


def test_callgrind_counts_recursion_once(work):
    (work.path / "in").write_text("a;b;a;b;a;b;leaf 8\na;a;a 2\na;b 1\n")
    assert annotate(work, "in", event="samples", inclusive="yes") == {
        "a": 11, "b": 9, "a'2": 8, "b'2": 8, "leaf": 8}


def test_callgrind_of_pairs_keeps_calls_and_focus(job):
    text = job.assay("export", "--format", "callgrind", "pairs").stdout
    assert sorted(re.findall(r"^calls=(\d+)", text, re.M)) == ["1", "3", "5"]
    assert annotate(job, "pairs", "--focus", "tail", event="Ir") == {"main": 100, "tail": 200}


def test_hostile_names_in_callgrind(job):
    assert set(annotate(job, "hostile")) == {
        *HOSTILE[:2], "new\\x0aline", "\\x1b[31mred\\u009b", "bad\\xff", HOSTILE[-1]}
