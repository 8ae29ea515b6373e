/* Stores two documents in the folder that it is given, and searches them.
 *
 *     cc embedded.c $(pkg-config --cflags --libs tutti) -o embedded && ./embedded db
 */
#include <stdio.h>
#include <tutti.h>

static int ask(tutti_t *db, const char *verb, const char *request) {
    char *response;
    int status = tutti_request(db, verb, "books", request, &response);
    fprintf(status ? stderr : stdout, "%s\n", response);
    tutti_free(response);
    return status;
}

int main(int argc, char **argv) {
    char *error;
    tutti_t *db = tutti_open(argc > 1 ? argv[1] : "db", "{\"create\": true}", &error);
    if (!db) {
        fprintf(stderr, "%s\n", error);
        tutti_free(error);
        return 1;
    }
    int failed = ask(db, "write",
                     "{\"upsert\": [{\"id\": \"moby\", \"title\": \"The whale\"},"
                     " {\"id\": \"walden\", \"title\": \"Life in the woods\"}]}") ||
                 ask(db, "search", "{\"text\": \"whales\"}");
    tutti_close(db);
    return failed;
}
