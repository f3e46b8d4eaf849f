package dev.boltmem;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.boltmem.platform.VerbsDevice;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    /** A package may use only those before it. */
    private static final List<String> ORDER = List.of(
            "client",
            "common",
            "platform",
            "wire",
            "memory",
            "gpu",
            "region",
            "worker",
            "peer",
            "mesh",
            "transfer",
            "tcp",
            "rdma",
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
                .resideOutsideOfPackages("dev.boltmem.platform..", "dev.boltmem.rdma.link..", "dev.boltmem.doctor..")
                .should()
                .callMethod(VerbsDevice.class, "loadLibrary", String.class)
                .check(CLASSES);
    }
}
