package dev.boltmem.peer;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.HexFormat;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/**
 * This run's TLS key. A hello names it under the proof of the cluster's secret, and the other side trusts that key
 * alone. So nobody has a certificate to manage.
 */
final class PeerTls {
    // The JDK can parse a certificate but not make one. This is one for CN=boltmem, valid from 2020 to 9999, around an
    // Ed25519 key. Its signature is zeros, since only the key counts.
    private static final String NAME = "30123110300e06035504030c07626f6c746d656d";
    private static final String ED25519 = "300506032b6570";
    private static final String VALIDITY = "3020170d3230303130313030303030305a180f39393939313233313233353935395a";
    private static final String BEFORE_KEY = "3081cd308180020101" + ED25519 + NAME + VALIDITY + NAME;
    private static final String AFTER_KEY = ED25519 + "034100" + "00".repeat(64);
    private static final HexFormat HEX = HexFormat.of();

    final String publicKey;
    private final KeyManager[] ownKey;

    PeerTls() {
        try {
            KeyPair pair = KeyPairGenerator.getInstance("Ed25519").generateKeyPair();
            byte[] encoded =
                    HEX.parseHex(BEFORE_KEY + HEX.formatHex(pair.getPublic().getEncoded()) + AFTER_KEY);
            X509Certificate certificate = (X509Certificate)
                    CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(encoded));
            publicKey = keyOf(certificate);
            KeyStore store = KeyStore.getInstance("JKS");
            store.load(null, null);
            store.setKeyEntry("own", pair.getPrivate(), new char[0], new X509Certificate[] {certificate});
            KeyManagerFactory factory = KeyManagerFactory.getInstance("SunX509");
            factory.init(store, new char[0]);
            ownKey = factory.getKeyManagers();
        } catch (GeneralSecurityException | IOException missing) {
            throw new IllegalStateException("This Java lacks Ed25519, which is in the module jdk.crypto.ec", missing);
        }
    }

    private static String keyOf(X509Certificate certificate) {
        return HEX.formatHex(certificate.getPublicKey().getEncoded());
    }

    /** Each has a context of its own, so no session is ever resumed past the check of the key. */
    SSLEngine engine(String theirKey, boolean isDialer) throws IOException {
        try {
            SSLContext context = SSLContext.getInstance("TLSv1.3");
            context.init(ownKey, new TrustManager[] {new Pinned(theirKey)}, null);
            SSLEngine engine = context.createSSLEngine();
            engine.setEnabledProtocols(new String[] {"TLSv1.3"});
            engine.setEnabledCipherSuites(new String[] {"TLS_AES_128_GCM_SHA256"});
            engine.setUseClientMode(isDialer);
            engine.setNeedClientAuth(true);
            return engine;
        } catch (GeneralSecurityException missing) {
            throw new IOException("this Java lacks TLS 1.3", missing);
        }
    }

    /** The JDK wraps a plain trust manager in its own checks of algorithms and key sizes. */
    private record Pinned(String publicKey) implements X509TrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type) throws CertificateException {
            if (!keyOf(chain[0]).equals(publicKey)) {
                throw new CertificateException("its key is not the one in its hello, so someone is in between");
            }
        }

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type) throws CertificateException {
            checkClientTrusted(chain, type);
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
