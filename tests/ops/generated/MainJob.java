import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.api.BroadcastsApi;
import org.openapitools.client.api.NodeApi;
import org.openapitools.client.api.RegionsApi;
import org.openapitools.client.api.TransfersApi;
import org.openapitools.client.model.Broadcast;
import org.openapitools.client.model.CreateRegion;
import org.openapitools.client.model.Size;
import org.openapitools.client.model.StartBroadcast;
import org.openapitools.client.model.StartTransfer;
import org.openapitools.client.model.Transfer;
import org.openapitools.client.model.TransferDestination;
import org.openapitools.client.model.TransferSource;

/** Takes both brokers' URLs and the token. It sends the file "sent" from the first to the second, and writes "received". */
class MainJob {
    public static void main(String[] arguments) throws Exception {
        ApiClient first = client(arguments[0], arguments[2]);
        RegionsApi regions = new RegionsApi(first);
        File sent = new File("sent");
        regions.createRegion(new CreateRegion().name("kv").size(new Size(sent.length())));
        regions.writeRegion("kv", sent, null);
        regions.sealRegion("kv");

        TransfersApi transfers = new TransfersApi(first);
        StartTransfer push = new StartTransfer()
                .source(new TransferSource().region("kv"))
                .destination(new TransferDestination().node("studio-2").region("pushed").create(true));
        Transfer pushed = transfers.getTransfer(transfers.startTransfer(push, null).getId(), 60_000);
        System.out.println(pushed.getState());
        File received = new RegionsApi(client(arguments[1], arguments[2])).readRegion("pushed", null);
        Files.move(received.toPath(), Path.of("received"));

        Broadcast broadcast = new BroadcastsApi(first).startBroadcast(new StartBroadcast().region("kv"), 60_000);
        System.out.println(broadcast.getState());
        try {
            regions.createRegion(new CreateRegion().size(new Size(1L << 40)));
        } catch (ApiException refused) {
            System.out.println(refused.getResponseBody());
        }

        // The client checks each reply against the document as it reads it.
        NodeApi node = new NodeApi(first);
        node.getNode();
        node.listDevices();
        node.listPeers();
        node.getTopology();
        node.listSlabs();
        regions.listRegions(null, null, null, null, null, null);
    }

    private static ApiClient client(String url, String token) {
        ApiClient client = new ApiClient().setBasePath(url).setReadTimeout(90_000);
        client.setBearerToken(token);
        return client;
    }
}
