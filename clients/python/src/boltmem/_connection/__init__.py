"""One connection to a broker, and its calls over HTTP. `client` is the way in."""
