import ir_measures


def test_scifact_matches_the_published_bm25(db, data):
    """Anserini's multifield BM25 scores 0.6647."""
    scifact = data / "scifact"
    schema = db.file("schema.json", {"bm25": {"k1": 0.9, "b": 0.4}})
    db.text("ingest", scifact / "corpus.jsonl", "--schema", schema, "--shards", 3)
    queries = ["--queries", scifact / "queries.jsonl", "-k", 100, "--trec"]
    rows = [line.split("\t") for line in (scifact / "qrels.tsv").read_text().splitlines()[1:]]
    qrels = [ir_measures.Qrel(query, document, int(grade)) for query, document, grade in rows]
    measure = ir_measures.nDCG @ 10

    def score(*flags):
        run = ir_measures.read_trec_run(db.text("search", *queries, *flags))
        return ir_measures.calc_aggregate([measure], qrels, run)[measure]

    assert abs(score("--ranking", "bm25") - 0.6647) <= 0.015
    assert score() >= 0.68
