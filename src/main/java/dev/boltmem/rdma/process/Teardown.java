package dev.boltmem.rdma.process;

import dev.boltmem.concurrent.Threads;
import dev.boltmem.platform.Os;
import java.io.IOException;
import java.util.List;

/**
 * Ends the link process. On Thunderbolt it leaves in order, since an exit with work posted can hang, and one with MRs
 * takes five times as long. It never frees the protection domain, which can hang for good. The broker keeps the deadline.
 */
record Teardown(OwnPort port, Channels channels, BrokerSocket broker, LinkSettings settings) {
    void exit(LinkProtocol.Exit why) {
        broker.tell(LinkProtocol.EXIT, why);
        try {
            if (port.isThunderbolt() && port.hasProtectionDomain()) {
                leave(why.reason());
            }
        } catch (IOException failure) {
            System.err.println("It could not leave in order: " + failure.getMessage());
        } finally {
            Os.exitNow(why.fault() ? 1 : 0);
        }
    }

    private void leave(String reason) throws IOException {
        List<Channel> open = channels.open();
        for (Channel channel : open) {
            broker.tell(
                    LinkProtocol.CHANNEL_DOWN, channel.end(new SideChannel.Lost(reason, null), !channel.hasPosted()));
        }
        // The driver is still busy with a link that has just gone, and a call into it can then hang.
        if (!port.isStillActive()) {
            Threads.sleep(settings.quietTimeMs());
        }
        for (Channel channel : open) {
            if (channel.hasPosted()) {
                channel.clearPosted();
                // Its transfers can go on over another link now, without waiting for the MRs.
                broker.tell(LinkProtocol.CHANNEL_DOWN, new LinkProtocol.ChannelDown(channel.id, reason, true, 0));
            }
        }
        port.deregisterAll();
    }
}
