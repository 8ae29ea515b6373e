"""Clients that other tools generate from /openapi.json compile strictly, and work."""

import os
import subprocess

import pytest
from http_fixture import serve  # noqa: F401

pytestmark = pytest.mark.slow

TYPESCRIPT = """
import createClient from "openapi-fetch";
import type { paths } from "./api.js";

declare const process: { env: Record<string, string> };
const client = createClient<paths>({
  baseUrl: process.env.URL,
  headers: { Authorization: `Bearer ${process.env.TOKEN}` },
});
const params = { path: { c: "books" } };
await client.PUT("/v1/collections/{c}", {
  params,
  body: { fields: { title: { type: "text" }, tags: { type: "keyword" } } },
});
const written = await client.POST("/v1/collections/{c}/write", {
  params,
  body: {
    upsert: [
      { id: "a", title: "the white whale", year: 1851, tags: ["sea"] },
      { id: "b", title: "whales and dolphins", year: 1990 },
    ],
  },
});
console.log(written.data?.added);
for (const filter of ["year < 1900", { field: "year", op: ">", value: 1900 }]) {
  const found = await client.POST("/v1/collections/{c}/search", {
    params,
    body: { text: "whale", filter, select: ["year"], match: "all" },
  });
  console.log(found.data?.hits.map((hit) => `${hit.id} ${hit.document?.year}`).join());
}
const counted = await client.POST("/v1/collections/{c}/search", {
  params,
  body: { aggregations: { tags: { op: "terms", field: "tags" } } },
});
for (const bucket of counted.data?.aggregations?.tags.buckets ?? []) {
  console.log(`${bucket.key} ${bucket.count}`);
}
const refused = await client.POST("/v1/collections/{c}/search", { params, body: { filter: "<" } });
console.log(refused.error?.error.code);

export function mistake() {
  // @ts-expect-error: k is a number
  return client.POST("/v1/collections/{c}/search", { params, body: { k: "3" } });
}
"""

GO = """
package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	client := must(NewClientWithResponses(os.Getenv("URL"), WithRequestEditorFn(
		func(_ context.Context, request *http.Request) error {
			request.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))
			return nil
		})))
	fields := map[string]FieldSettings{"title": {Type: "text"}, "tags": {Type: "keyword"}}
	schema := NewCollection{Fields: &fields}
	made := must(client.PutCollectionWithResponse(ctx, "books", nil, schema))
	if made.JSON200 == nil {
		panic(string(made.Body))
	}
	documents := []Document{
		{"id": "a", "title": "the white whale", "year": 1851, "tags": []string{"sea"}},
		{"id": "b", "title": "whales and dolphins", "year": 1990},
	}
	written := must(client.WriteWithResponse(ctx, "books", nil, WriteRequest{Upsert: &documents}))
	fmt.Println(written.JSON200.Added)

	var asText, asTree, broken Filter
	must(0, asText.FromFilter0("year < 1900"))
	must(0, asTree.FromFilter1(Filter1{"field": "year", "op": ">", "value": 1900}))
	must(0, broken.FromFilter0("<"))
	text := "whale"
	for _, filter := range []Filter{asText, asTree} {
		request := SearchRequest{Text: &text, Filter: &filter}
		found := must(client.SearchWithResponse(ctx, "books", nil, request))
		for _, hit := range found.JSON200.Hits {
			fmt.Println(hit.Id, (*hit.Document)["year"])
		}
	}
	field := "tags"
	terms := map[string]AggregationRequest{"tags": {Op: "terms", Field: &field}}
	byTag := SearchRequest{Aggregations: &terms}
	counted := must(client.SearchWithResponse(ctx, "books", nil, byTag))
	for _, bucket := range *(*counted.JSON200.Aggregations)["tags"].Buckets {
		fmt.Println(bucket.Key, bucket.Count)
	}
	refused := must(client.SearchWithResponse(ctx, "books", nil, SearchRequest{Filter: &broken}))
	fmt.Println(refused.JSONDefault.Error.Code)
}
"""

PRINTED = "2\na 1851\nb 1990\nsea 1\ninvalid\n"


@pytest.fixture
def run(serve, tmp_path):  # noqa: F811
    """Runs a command in a folder that has openapi.json, beside a server."""
    server = serve()
    folder = tmp_path / "client"
    folder.mkdir()
    (folder / "openapi.json").write_bytes(server.call("GET", "/openapi.json").body)
    environment = os.environ | {"URL": server.url, "TOKEN": server.token}

    def run(command, **files):
        for name, text in files.items():
            (folder / name.replace("_", ".")).write_text(text)
        done = subprocess.run(
            command.split(), cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_typescript(run):
    packages = "typescript@5.9.3 openapi-typescript@7.13.0 openapi-fetch@0.17.0"
    run(f"npm install {packages}", package_json='{"type": "module"}')
    run("npx openapi-typescript openapi.json --output api.d.ts")
    run("npx tsc --strict --target es2022 --module nodenext main.ts", main_ts=TYPESCRIPT)
    assert run("node main.js") == PRINTED


def test_go(run):
    generator = "github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0"
    run("go mod init client")
    run(f"go run {generator} -generate types,client -package main -o api.go openapi.json")
    run("go get github.com/oapi-codegen/runtime@v1.9.1", main_go=GO)
    run("go mod tidy")
    run("go vet")
    assert run("go run .") == PRINTED
