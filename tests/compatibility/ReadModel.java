import dev.boltmem.client.Broker;
import dev.boltmem.client.Weights;
import java.util.HexFormat;

/** Prints each tensor of the model "m", since no command of the command line reads a manifest. */
public class ReadModel {
    public static void main(String[] arguments) {
        try (Broker broker = Broker.connect(arguments[0]);
                Weights weights = broker.tensors("m")) {
            weights.tensors().forEach((name, tensor) -> {
                byte[] bytes = tensor.read(0, (int) tensor.size());
                System.out.println(name + " " + HexFormat.of().formatHex(bytes));
            });
        }
    }
}
