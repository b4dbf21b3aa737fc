import { expect, test } from "vitest"
import { Obstacles } from "../../../lib/sandbox/providers/kubernetes/events"

const event = (reason, message = "", name = "a") => ({ reason, message, involvedObject: { kind: "Pod", name } })

/** The first of these times at which the events end the wait. */
function givesUpAt(...events) {
  const obstacles = new Obstacles()
  return [0, 14, 15, 20, 45, 120, 180, 1000].find((seconds) => obstacles.find(events, seconds))
}

test.each([
  [0, [event("ProvisioningFailed", "rpc error: code = InvalidArgument")]],
  [0, [event("ProvisioningFailed", "code = Aborted desc = Could not create volume: UnauthorizedOperation")]],
  [0, [event("ProvisioningFailed", "code = Aborted desc = Could not create volume: VolumeLimitExceeded")]],
  [0, [event("ProvisioningFailed", "code = Unavailable desc = QUOTA_EXCEEDED")]],
  [20, [event("ProvisioningFailed", "code = Aborted desc = Could not create volume: an unknown error")]],
  [120, [event("ProvisioningFailed", "code = Internal desc = RequestLimitExceeded")]],
  [180, [event("ProvisioningFailed", "no topology key found on CSINode a")]],
  [
    undefined,
    [event("ProvisioningFailed", "code = Aborted desc = Create volume request for a is already in progress")],
  ],
  [undefined, [event("FailedScheduling", 'running PreBind plugin "VolumeBinding": binding volumes: timed out')]],
  [
    undefined,
    [
      { ...event("ProvisioningFailed", "code = DeadlineExceeded"), lastTimestamp: "2026-01-01T00:01:00Z" },
      { ...event("ProvisioningFailed", "no topology key found"), lastTimestamp: "2026-01-01T00:00:00Z" },
    ],
  ],
  [15, [event("FailedScheduling", "Insufficient cpu")]],
  [15, [event("FailedScheduling"), event("Scheduled", "", "another")]],
  [20, [event("ExternalProvisioning")]],
  [120, [event("FailedAttachVolume", "Multi-Attach error")]],
  [undefined, [event("ProvisioningFailed", "rpc error: code = DeadlineExceeded")]],
  [undefined, [event("FailedScheduling", "pod has unbound immediate PersistentVolumeClaims")]],
  [undefined, [event("FailedScheduling"), event("TriggeredScaleUp")]],
  [undefined, [event("FailedMount"), event("Pulling")]],
  [undefined, [event("ExternalProvisioning"), event("Provisioning")]],
  [undefined, [event("constructor")]],
])("a wait ends after %s s for %j", (seconds, events) => expect(givesUpAt(...events)).toBe(seconds))
