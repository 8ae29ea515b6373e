import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.SortedDocValuesField;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.CodecReader;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.LogDocMergePolicy;
import org.apache.lucene.index.SortedDocValues;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.Collector;
import org.apache.lucene.search.CollectorManager;
import org.apache.lucene.search.DocIdStream;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.LeafCollector;
import org.apache.lucene.search.PhraseQuery;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.Scorable;
import org.apache.lucene.search.ScoreMode;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.search.TopDocs;
import org.apache.lucene.search.TopScoreDocCollectorManager;
import org.apache.lucene.store.Directory;
import org.apache.lucene.store.MMapDirectory;
import org.apache.lucene.util.BytesRef;

/**
 * Lucene behind a pipe. "index DIR" reads lines of "SOURCE WORDS". "repeat DIR FROM N" makes one
 * segment of N copies of another index. "search DIR" reads lines of "K KIND WORDS", and answers
 * each with a line of JSON: the nanoseconds that it took, and what it found.
 */
public final class LuceneDriver {
    private static final String FIELD = "text";
    private static final String FACET = "source";

    public static void main(String[] arguments) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try (Directory directory = new MMapDirectory(Path.of(arguments[1]))) {
            switch (arguments[0]) {
                case "index" -> index(directory, input);
                case "repeat" ->
                        repeat(directory, Path.of(arguments[2]), Integer.parseInt(arguments[3]));
                default -> search(directory, input);
            }
        }
    }

    private static void index(Directory directory, BufferedReader input) throws IOException {
        // This policy merges only neighbours, so a document's number stays its row.
        var config = new IndexWriterConfig(new StandardAnalyzer())
                .setMergePolicy(new LogDocMergePolicy())
                .setRAMBufferSizeMB(1024);
        try (var writer = new IndexWriter(directory, config)) {
            for (String line; (line = input.readLine()) != null; ) {
                var document = new Document();
                String[] parts = line.split(" ", 2);
                document.add(new SortedDocValuesField(FACET, new BytesRef(parts[0])));
                document.add(new TextField(FIELD, parts[1], Field.Store.YES));
                writer.addDocument(document);
            }
            writer.forceMerge(1);
        }
    }

    private static void repeat(Directory directory, Path from, int copies) throws IOException {
        try (var original = new MMapDirectory(from);
                var reader = DirectoryReader.open(original);
                var writer = new IndexWriter(directory, new IndexWriterConfig())) {
            var segments = new CodecReader[copies];
            Arrays.fill(segments, (CodecReader) reader.leaves().getFirst().reader());
            writer.addIndexes(segments);
            writer.forceMerge(1);
        }
    }

    private static void search(Directory directory, BufferedReader input) throws IOException {
        try (var reader = DirectoryReader.open(directory)) {
            var searcher = new IndexSearcher(reader);
            searcher.setQueryCache(null);
            for (String line; (line = input.readLine()) != null; ) {
                String[] parts = line.split(" ", 3);
                int k = Integer.parseInt(parts[0]);
                Query query = query(parts[1], parts[2].split(" "));

                // Two passes beat one. The first then skips what cannot win, and the second takes
                // its matches as bitsets, unscored.
                long start = System.nanoTime();
                TopDocs top = searcher.search(query, new TopScoreDocCollectorManager(k, k));
                Counts counts = parts[1].equals("faceted") ? count(searcher, query) : null;
                long nanoseconds = System.nanoTime() - start;

                var answer = new StringBuilder("{\"nanoseconds\":" + nanoseconds + ",\"rows\":");
                answer.append(Arrays.stream(top.scoreDocs).map(hit -> hit.doc).toList());
                System.out.println(answer.append(counts == null ? "" : counts.members()) + "}");
            }
        }
    }

    private static Query query(String kind, String[] words) {
        if (kind.equals("phrase")) {
            return new PhraseQuery(FIELD, words);
        }
        Occur occur = kind.equals("intersection") ? Occur.MUST : Occur.SHOULD;
        var builder = new BooleanQuery.Builder();
        for (String word : words) {
            builder.add(new TermQuery(new Term(FIELD, word)), occur);
        }
        return builder.build();
    }

    private static Counts count(IndexSearcher searcher, Query query) throws IOException {
        CollectorManager<Counter, Counts> counter = new Counter();
        return searcher.search(query, counter);
    }

    /** The number of matches, and the facet's values by descending count. */
    private record Counts(int total, List<Map.Entry<String, Integer>> facet) {
        String members() {
            return facet.stream()
                    .map(value -> "\"" + value.getKey() + "\":" + value.getValue())
                    .collect(Collectors.joining(",", ",\"total\":" + total + ",\"facet\":{", "}"));
        }
    }

    /**
     * Counts the matches by ordinal, in an index of one segment. It is faster than the facet
     * module, whose collector takes the matches one at a time and keeps them for later.
     */
    private static final class Counter
            implements CollectorManager<Counter, Counts>, Collector, LeafCollector {
        private final int[] batch = new int[256];
        private SortedDocValues values;
        private int[] byOrdinal = {};
        private int total;

        @Override
        public Counter newCollector() {
            return this;
        }

        @Override
        public ScoreMode scoreMode() {
            return ScoreMode.COMPLETE_NO_SCORES;
        }

        @Override
        public LeafCollector getLeafCollector(LeafReaderContext leaf) throws IOException {
            values = leaf.reader().getSortedDocValues(FACET);
            byOrdinal = new int[values.getValueCount()];
            return this;
        }

        @Override
        public void setScorer(Scorable scorer) {}

        @Override
        public void collect(int doc) throws IOException {
            total++;
            if (values.advanceExact(doc)) {
                byOrdinal[values.ordValue()]++;
            }
        }

        @Override
        public void collect(DocIdStream stream) throws IOException {
            for (int count; (count = stream.intoArray(batch)) > 0; ) {
                for (int i = 0; i < count; i++) {
                    collect(batch[i]);
                }
            }
        }

        @Override
        public Counts reduce(Collection<Counter> collectors) throws IOException {
            var facet = new ArrayList<Map.Entry<String, Integer>>();
            for (int ordinal = 0; ordinal < byOrdinal.length; ordinal++) {
                if (byOrdinal[ordinal] > 0) {
                    String value = values.lookupOrd(ordinal).utf8ToString();
                    facet.add(Map.entry(value, byOrdinal[ordinal]));
                }
            }
            facet.sort(Map.Entry.<String, Integer>comparingByValue().reversed());
            return new Counts(total, facet);
        }
    }
}
