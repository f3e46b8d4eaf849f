package dev.boltmem.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProcessNameTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /usr/bin/python3.12 /home/me/serve.py --key SECRET           | serve.py
            /venv/bin/python /venv/bin/boltmem-mlx-server --model m      | boltmem-mlx-server
            /Python.app/Contents/MacOS/Python -m mlx_lm.server SECRET    | mlx_lm.server
            python3.13t -uBm vllm SECRET                                 | vllm
            python3 -mhttp.server SECRET                                 | http.server
            python3 -W ignore -Ximporttime -X dev -O serve.py -m SECRET  | serve.py
            python3 --check-hash-based-pycs never serve.py               | serve.py
            python3 -c key=SECRET SECRET                                 | python3
            python3 -Ickey=SECRET SECRET                                 | python3
            python3 - SECRET                                             | python3
            python3 -m                                                   | python3
            python3                                                      | python3
            /jdk/bin/java -Dkey=SECRET -jar /opt/app.jar SECRET          | app.jar
            java -cp a:b --add-opens x/y=z --enable-preview my.App SECRET | my.App
            java -p mods --module=app/my.App SECRET                      | my.App
            java @options SECRET                                         | java
            /opt/llama-server SECRET                                     | llama-server
            /opt/python-tool SECRET                                      | python-tool
            """)
    void namesTheProgramAndNoneOfItsArguments(String commandLine, String name) {
        List<String> words = List.of(commandLine.split(" "));
        assertThat(ProcessName.of(words.get(0), words.subList(1, words.size()))).isEqualTo(name);
    }

    @Test
    void aProcessThatIsGoneOrOutOfSightHasNoName() throws IOException {
        Process ended = new ProcessBuilder("true").start().onExit().join();
        assertThat(ProcessName.of(ended.pid())).isNull();
        assertThat(ProcessName.of(0)).isNull();
    }
}
