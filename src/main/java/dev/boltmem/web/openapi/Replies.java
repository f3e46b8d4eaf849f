package dev.boltmem.web.openapi;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** What the signature of a controller's method does not say about its replies. */
@Retention(RetentionPolicy.RUNTIME)
public @interface Replies {
    /** The body, for a method that returns {@code Object} or streams it. {@code byte[]} stands for raw bytes. */
    Class<?> type() default void.class;

    /** The codes of its errors, with spaces between them, apart from those that any call may give. */
    String errors() default "";
}
