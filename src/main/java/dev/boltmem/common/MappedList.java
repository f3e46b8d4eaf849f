package dev.boltmem.common;

import java.util.AbstractList;
import java.util.List;
import java.util.function.Function;

/** Makes each element as it is read, so that a long page of a reply is never on the heap at once. */
public final class MappedList<F, T> extends AbstractList<T> {
    private final List<F> from;
    private final Function<F, T> mapping;

    public MappedList(List<F> from, Function<F, T> mapping) {
        this.from = from;
        this.mapping = mapping;
    }

    @Override
    public T get(int index) {
        return mapping.apply(from.get(index));
    }

    @Override
    public int size() {
        return from.size();
    }
}
