import pickle

import polars as pl

import reelgraph
from reelgraph.batch.cluster import Parcel
from tests.support import dataset, live_graph, put


def test_a_batch_sees_what_other_programs_wrote(bolt_server, tmp_path):
    ratings = [("me", "a", 5), ("you", "a", 5), ("you", "b", 5), ("you", "c", 5)]
    with reelgraph.connect(bolt_server.url) as graph:
        put(graph, dataset(ratings=ratings))
        assert len(graph.recommend("me", method="paths")) == 2
        bolt_server.run(
            "MATCH (u:User {id: 'me'}), (m:Movie {id: 'b'}) CREATE (u)-[:RATED {rating: 1.0}]->(m)"
        )
        graph.batch(tmp_path / "lists.parquet", method="paths")
        parcel = pickle.dumps(Parcel.of(live_graph(graph).current()))
    assert pl.read_parquet(tmp_path / "lists.parquet")["user", "item"].rows() == [("me", "c")]
    assert pickle.loads(parcel).open().ratings.count == 5
