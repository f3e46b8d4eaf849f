// Whether a port's cable is in, from the file FABRIC/cable-NAME that a test writes.
#pragma once

#include "config.h"

// Updates `plugged` and `cable_changes`. Any write to the file is a change, so a pull and re-plug that
// happened while this process was not looking still counts.
INTERNAL void inspect_cable(struct port *port);
