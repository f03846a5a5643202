//! The protocol's table of limits, which cards may read. Those of frames have no meaning here.

use serde_json::Value;

pub(super) fn limits() -> Value {
    const KIB: u64 = 1 << 10;
    const MIB: u64 = 1 << 20;
    let by_value: &[(u64, &str)] = &[
        (2, "frameMountsPerFrame"),
        (4, "netStreams spawnsPerInstance"),
        (5, "netRedirects"),
        (6, "netConcurrent promptsPerMinute"),
        (8, "backgroundFrames"),
        (12, "menuItems"),
        (16, "portsPerDirection schemaDepth"),
        (20, "pathDepth fsWatchers portMessagesPerSecond"),
        (24, "liveFrames"),
        (32, "toolsPerPackage permissionHosts"),
        (40, "settings"),
        (50, "logLinesPerSecond"),
        (64, "inFlightRequests valueDepth"),
        (80, "statusChars"),
        (100, "outputFlushMs"),
        (120, "netPerMinute titleChars chromeUpdatesPerMinute"),
        (160, "overviewChars"),
        (200, "requestsPerSecond"),
        (240, "pathChars"),
        (256, "storageKeyChars schemaEnumOptions"),
        (280, "toastChars"),
        (400, "requestBurst"),
        (500, "schemaNodes screenLines resizeIntervalMs"),
        (1000, "clipboardIntervalMs confirmChars suspendGraceMs"),
        (2000, "toastIntervalMs logLineChars"),
        (5000, "files fsListEntries focusIntervalMs heartbeatMs"),
        (10_000, "storageKeys attentionIntervalMs readyTimeoutMs"),
        (15_000, "unresponsiveMs"),
        (20_000, "promptChars terminalWriteChars"),
        (30_000, "netTimeoutMs toolTimeoutMs portRequestTimeoutMs frameTokenTtlMs"),
        (60_000, "hiddenSuspendMs"),
        (120_000, "netMaxTimeoutMs terminalRunTimeoutMs toolMaxTimeoutMs"),
        (200_000, "valueNodes"),
        (4 * KIB, "schemaConstBytes"),
        (16 * KIB, "schemaEnumBytes"),
        (64 * KIB, "outputFlushBytes"),
        (128 * KIB, "iconBytes"),
        (256 * KIB, "manifestBytes retainedValueBytes"),
        (MIB, "messageBytes storageValueBytes toolResultBytes clipboardChars"),
        (5 * MIB, "instanceStorageBytes netRequestBodyBytes"),
        (10 * MIB, "netResponseBytes fsReadBytes fsWriteBytes"),
        (12 * MIB, "largeMessageBytes"),
        (20 * MIB, "fileBytes packageStorageBytes"),
        (50 * MIB, "tarballBytes"),
        (100 * MIB, "unpackedBytes"),
    ];
    by_value.iter().flat_map(|(value, names)| names.split(' ').map(|name| (name, *value))).collect()
}
