"""A target returns its whole inputs, their suffix, and how to parse one.

It runs in an empty scratch folder, and opens no socket.
"""

from tools.fuzz import detectors, service, tables

TARGETS = {
    target.__name__: target
    for target in (
        *(tables.table, tables.curve_text, tables.curve_xml, tables.curve_nexus),
        *(tables.event_table, tables.npy),
        *(service.config, service.message, service.journal),
        *(detectors.cbf, detectors.tiff, detectors.edf, detectors.eiger),
        *(detectors.stream_v1, detectors.stream_v2, detectors.recording),
        *(detectors.nexus_events, detectors.tof_positions, detectors.tof_spectrum),
        *(detectors.ess, detectors.frame_message, detectors.tof_message),
    )
}
