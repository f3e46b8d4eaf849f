package dev.boltmem.doctor.check;

import static dev.boltmem.doctor.Machine.expect;
import static dev.boltmem.doctor.report.Finding.Status.INFO;
import static dev.boltmem.doctor.report.Finding.Status.NOT_MEASURED;
import static dev.boltmem.doctor.report.Finding.Status.OK;
import static dev.boltmem.doctor.report.Finding.Status.WARNING;
import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.client.Programs;
import dev.boltmem.doctor.Machine;
import dev.boltmem.doctor.report.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real Python, which sees only the packages that a test gives it. tests/engines has the real engines. */
class EnginesTest {
    private static String python;
    private static String numpy;
    private Machine machine;

    @BeforeAll
    static void findPython() throws Exception {
        python =
                Programs.run(Map.of(), "tools/python-for-tests").expect(0).out().strip();
        numpy = Programs.run(Map.of(), python, "-c", "import importlib.util as u; print(u.find_spec('numpy').origin)")
                .expect(0)
                .out()
                .strip();
    }

    @BeforeEach
    void buildMachine(@TempDir Path folder) throws IOException {
        machine = new Machine(folder);
        machine.write("current/json.py", "raise SystemExit('the current folder was imported')");
        machine.script(
                "python3", "cd '%s/current'; PYTHONPATH='%1$s/site' exec '%s' -B -S \"$@\"".formatted(folder, python));
    }

    private List<Finding> check(String python) {
        return new Engines(machine.tools(), python, Map.of()).check();
    }

    private void install(String name, String version, String file, String code) throws IOException {
        String folder = "site/" + name.replace('-', '_');
        machine.write(folder + "-" + version + ".dist-info/METADATA", "Name: " + name + "\nVersion: " + version + "\n");
        machine.write(folder + "/" + file, "__version__ = '" + version + "'\n" + code);
    }

    private void installClient() throws IOException {
        Path site = Files.createDirectories(machine.folder().resolve("site"));
        for (Path source : List.of(
                Path.of("clients/python/src/boltmem").toAbsolutePath(),
                Path.of(numpy).getParent())) {
            Files.createSymbolicLink(site.resolve(source.getFileName()), source);
        }
    }

    @Test
    void aMachineWithNoPythonOrNoEngineHasNoProblem() throws IOException {
        List<Finding> bare = check("python3");
        expect(bare.get(0), INFO, "no boltmem package", "--python");
        assertThat(bare.subList(1, 4)).allSatisfy(finding -> expect(finding, INFO, "is not installed"));

        Files.delete(machine.folder().resolve("bin/python3"));
        assertThat(check("python3")).singleElement().satisfies(finding -> expect(finding, NOT_MEASURED, "--python"));
    }

    @Test
    void aNamedPythonThatDoesNotWorkIsAProblem() throws IOException {
        machine.script("chatty", "echo hello");
        expect(check("/no/such/python").get(0), WARNING, "/no/such/python");
        expect(check("chatty").get(0), WARNING, "cannot be read", "hello");
    }

    @Test
    void anOldClientStillShowsTheVersions() throws IOException {
        install("boltmem", "0.1.0", "__init__.py", "");
        install("mlx-lm", "0.32.2", "__init__.py", "");

        List<Finding> findings = check("python3");

        expect(findings.get(0), WARNING, "boltmem 0.1.0 is too old", "wheel");
        expect(findings.get(1), NOT_MEASURED, "mlx-lm 0.32.2, mlx not installed");
    }

    @Test
    void eachEngineIsJudgedAloneEvenIfAnotherCrashes() throws IOException {
        installClient();
        install("mlx-lm", "0.32.2", "__init__.py", "import os; os.kill(os.getpid(), 9)");
        install("mlx", "0.32.5", "core.py", "print('noise', end='')\nclass metal: is_available = lambda: False");
        install("transformers", "5.8.0", "__init__.py", "");
        install("torch", "2.9.0", "__init__.py", "raise OSError('libcudnn.so is missing')");

        List<Finding> findings = check("python3");

        expect(findings.get(0), OK, "with boltmem ");
        expect(findings.get(1), WARNING, "mlx-lm 0.32.2, mlx 0.32.5", "status 137");
        expect(findings.get(2), WARNING, "transformers 5.8.0, torch 2.9.0", "libcudnn.so", "boltmem[transformers]");
        expect(findings.get(3), INFO, "mlx 0.32.5; it copies");
    }
}
