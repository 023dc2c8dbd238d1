"""The routes that show a graph's facts and take decisions on them."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Query

from trainables.graph import queries, views
from trainables.graph.answers import Answer, record
from trainables.graph.audit import MIN_SAMPLE, Audit
from trainables.graph.decisions import Passage
from trainables.graph.graph import Graph
from trainables.graph.queries import Row
from trainables.server.workbench.bench import Workbench

Offset = Annotated[int, Query(ge=0, le=2**40)]
_WITNESSES, _NEIGHBOURS = 3, 60  # that a question shows, and that are drawn


def routes(bench: Workbench) -> APIRouter:
    router = APIRouter()

    def shown(graph: Graph, content: Row) -> Row:
        """A decision on what is shown sends `since` back, which tells whether another came between."""
        return content | {"since": graph.last_decision}

    @router.get("/entities")
    def entities(words: str = "") -> Any:
        with bench.reading() as graph:
            return {"entities": views.search(graph.database, words)}

    @router.get("/entity")
    def entity(id: str) -> Any:
        with bench.reading() as graph:
            found = graph.entity(id, _NEIGHBOURS)
            return shown(graph, found | views.parts_of(graph.database, found["id"]))

    @router.get("/facts")
    def facts(
        words: str = "",
        entity: str = "",
        relation: str = "",
        source: str = "",
        decision: views.Shown = "",
        least: float = 0.0,
        sort: views.Sort = "score",
        offset: Offset = 0,
    ) -> Any:
        wanted = views.Filter(words, entity, relation, source, decision, least, sort, offset)
        with bench.reading() as graph:
            return shown(graph, views.fact_list(graph.database, wanted))

    @router.get("/fact")
    def fact(id: str, witness: Offset = 0) -> Any:
        """Give its evidence, and the document around one piece of that."""
        with bench.reading() as graph:
            found = views.fact(graph.database, id, views.PAGE)
            around = [one | views.around(graph.database, one) for one in found["evidence"][witness : witness + 1]]
            return shown(graph, {"fact": found, "document": around[0] if around else None})

    @router.get("/passage")
    def passage(source: str, offset: Offset = 0) -> Any:
        with bench.reading() as graph:
            return shown(graph, views.passage(graph, views.passage_at(graph.database, source, offset)))

    @router.post("/question")
    def question(skipped: Annotated[list[str | Passage], Body(embed=True)]) -> Any:
        with bench.reading() as graph:
            if isinstance(asked := bench.question(graph, skipped), Passage):
                return shown(graph, views.passage(graph, asked))
            return shown(graph, {"fact": asked and views.fact(graph.database, asked, _WITNESSES)})

    @router.get("/audit")
    def audit(wanted: float = 90) -> Any:
        with bench.reading() as graph:
            audit = Audit(graph)
            asked = audit.next_fact and views.fact(graph.database, audit.next_fact, _WITNESSES)
            figures = {"figures": audit.as_json(), "offer": audit.threshold_for(wanted)}
            return shown(graph, {"fact": asked, "audited": audit.size, "needed": MIN_SAMPLE, **figures})

    @router.post("/decide")
    def decide(answer: Answer) -> Any:
        with bench.open() as graph:
            return {"decision": record(graph, answer, graph.author)}

    @router.post("/undo")
    def undo(decision: Annotated[int, Body(embed=True)]) -> Any:
        with bench.open() as graph:
            return {"undone": graph.undo(decision)}

    @router.get("/decisions")
    def decisions() -> Any:
        with bench.reading() as graph:
            return {"decisions": [*queries.decisions(graph.database, graph.last_decision - views.PAGE)][::-1]}

    return router
