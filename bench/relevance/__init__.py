"""How well tutti ranks: on judged queries, and on catalogues beside Meilisearch."""
