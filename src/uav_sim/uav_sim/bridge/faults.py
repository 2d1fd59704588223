"""The advice that users get for each fault of an outside vehicle."""

from uav_core.vehicle.records import Fault

CAUSES = {
    Fault.SILENT: "No odometry came from its vehicle; check the topic and the link.",
    Fault.LATE: "Its odometry came too late; check the link, and that the clocks agree.",
    Fault.WRONG_STAMP: "Its odometry's stamps did not keep time. In lockstep they must count "
    "from the setpoint's, which MAVROS's do not: fly it with bridge.lockstep=0.",
    Fault.FROZEN: "Its position stayed the same while it was told to move.",
    Fault.JUMPED: "Its position jumped, or did not agree with its velocity.",
    Fault.INVALID: "Its odometry held a number that is not finite, or no orientation.",
    Fault.UNMOVED: "Its vehicle did not answer its setpoints in time; arm it, and switch it to "
    "offboard mode.",
    Fault.ASTRAY: "Its vehicle did not follow its setpoints; check bridge.lead_s and the "
    "vehicle settings, or raise bridge.tracking_error_m.",
    Fault.NO_WAY: "No way leads from where its vehicle stands to its start. If its odometry "
    "counts from its own origin, set bridge.local_origin=1.",
}
