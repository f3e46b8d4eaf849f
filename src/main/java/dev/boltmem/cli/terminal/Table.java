package dev.boltmem.cli.terminal;

import dev.boltmem.client.Printable;
import dev.boltmem.common.Sizes;
import java.util.ArrayList;
import java.util.List;

/** Rows of text in aligned columns. */
public final class Table {
    private final List<String[]> rows = new ArrayList<>();

    /** An empty cell shows as a dash, so that awk can count columns. */
    public Table row(String... cells) {
        String[] row = new String[cells.length];
        for (int column = 0; column < cells.length; column++) {
            row[column] = cells[column].isEmpty() ? "-" : Printable.of(cells[column]);
        }
        rows.add(row);
        return this;
    }

    /** A size with no space in it. */
    public static String size(long bytes) {
        return Sizes.format(bytes).replace(" bytes", "B").replace(" ", "");
    }

    public void print(Streams streams) {
        int[] widths = new int[rows.get(0).length];
        for (String[] row : rows) {
            for (int column = 0; column < widths.length; column++) {
                widths[column] = Math.max(widths[column], row[column].length());
            }
        }
        for (String[] row : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < widths.length - 1; column++) {
                line.append(row[column]).append(" ".repeat(widths[column] - row[column].length() + 2));
            }
            streams.out.println(line.append(row[widths.length - 1]));
        }
    }
}
