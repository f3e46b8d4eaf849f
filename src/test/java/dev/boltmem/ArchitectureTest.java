package dev.boltmem;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.assignableTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.boltmem.client.BoltmemException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.platform.VerbsDevice;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    /** A package may use only those before it. */
    private static final List<String> ORDER = List.of(
            "common",
            "concurrent",
            "process",
            "platform",
            "wire",
            "web",
            "memory",
            "gpu",
            "region",
            "worker",
            "link",
            "peer",
            "mesh",
            "model",
            "transfer",
            "broadcast",
            "cache",
            "files",
            "tcp",
            "rdma",
            "restart",
            "overview",
            "config",
            "client",
            "doctor",
            "service",
            "cli",
            "app");

    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.boltmem");

    private static String[] packages(List<String> names) {
        return names.stream().map(name -> "dev.boltmem." + name + "..").toArray(String[]::new);
    }

    @Test
    void everyPackageHasAPlaceInTheOrder() {
        classes().should().resideInAnyPackage(packages(ORDER)).check(CLASSES);
    }

    @Test
    void packagesUseOnlyEarlierOnes() {
        for (int i = 0; i < ORDER.size() - 1; i++) {
            noClasses()
                    .that()
                    .resideInAnyPackage(packages(ORDER.subList(0, i + 1)))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(packages(ORDER.subList(i + 1, ORDER.size())))
                    .allowEmptyShould(true)
                    .check(CLASSES);
        }
    }

    /** The client's errors and {@code JsonObject} belong below its internals, but their released names fix their place. */
    @Test
    void subPackagesFormNoCycle() {
        slices().matching("dev.boltmem.(**)")
                .should()
                .beFreeOfCycles()
                .ignoreDependency(
                        resideInAPackage("dev.boltmem.client.internal.."),
                        assignableTo(BoltmemException.class).or(equivalentTo(JsonObject.class)))
                .check(CLASSES);
    }

    @Test
    void onlyPlatformAndTheClientUseJna() {
        noClasses()
                .that()
                .resideOutsideOfPackages("dev.boltmem.platform..", "dev.boltmem.client..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("com.sun.jna..")
                .check(CLASSES);
    }

    @Test
    void theBrokerProcessNeverCallsVerbs() {
        noClasses()
                .that()
                .resideOutsideOfPackages(
                        "dev.boltmem.platform..", "dev.boltmem.rdma.process..", "dev.boltmem.doctor.probe..")
                .should()
                .callMethod(VerbsDevice.class, "loadLibrary", String.class)
                .check(CLASSES);
    }
}
