package dev.boltmem.app;

/** The jar's entry point. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        Server.serve(arguments);
    }
}
