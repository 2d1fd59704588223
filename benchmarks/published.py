"""The papers' figures, by table, row and our metric. Shares are in percent."""

Published = dict[tuple[str, ...], dict[str, float]]


def _table(metrics: str, rows: dict[tuple[str, ...], tuple[float, ...]]) -> Published:
    return {key: dict(zip(metrics.split(), row, strict=True)) for key, row in rows.items()}


TRACKING = _table(
    "all_success uav_success collision building_collision final_error_m deviation_m",
    {
        ("naive",): (0, 0, 100, 100, 1457.36, 35.72),
        ("global",): (0, 3.33, 100, 100, 1211.77, 57.92),
        ("monotonic",): (0, 3.33, 100, 100, 1207.14, 58.62),
        ("recapture",): (0, 5, 100, 100, 1157.59, 51.61),
        ("paper",): (91.67, 96.67, 8.33, 0, 63.5, 3.84),
    },
)

SPEED = _table(
    "all_success collision building_collision min_separation_m",
    {
        ("naive-10",): (0, 100, 100, 28.17),
        ("naive-15",): (0, 100, 100, 23.88),
        ("naive-20",): (0, 100, 100, 23.88),
        **{(speed,): (91.67, 8.33, 0, 32.1) for speed in ("10", "15", "20")},
    },
)

NOMINAL = _table(
    "all_success collision uav_collision hard_safe",
    {("nominal", name): (66.67, 33.33, 33.33, 66.67) for name in ("reference", "teacher", "td3")},
)

_STRESS_METRICS = (
    "all_success collision uav_collision building_collision hard_safe min_separation_m"
)
OVERALL = _table(
    _STRESS_METRICS,
    {
        ("reference",): (33.33, 66.67, 66.67, 0, 33.33, 15.65),
        ("teacher",): (80.56, 19.44, 11.11, 8.33, 87.5, 24.67),
        ("td3",): (80.09, 19.91, 11.57, 8.33, 87.04, 23.53),
    },
)

STRESS = _table(
    _STRESS_METRICS,
    {
        ("head-on", "reference"): (0, 100, 100, 0, 0, 3.32),
        ("head-on", "teacher"): (79.17, 20.83, 0, 20.83, 95.83, 19.38),
        # It prints 22.22 for buildings, which with 1.39 between UAVs exceeds its total.
        ("head-on", "td3"): (77.78, 22.22, 1.39, 20.83, 94.44, 17.89),
        ("crossing", "reference"): (33.33, 66.67, 66.67, 0, 33.33, 9.59),
        ("crossing", "teacher"): (95.83, 4.17, 0, 4.17, 100, 21.26),
        ("crossing", "td3"): (95.83, 4.17, 0, 4.17, 100, 21.74),
    },
)

TRAINING = {
    "all_success": 85.28,
    "uav_success": 96.87,
    "uav_collision": 4.61,
    "hard_safe": 94.67,
    "min_separation_m": 21.92,
}
TRAINING_CRITIC_LOSS = 0.276

# APF-MADDPG. Its elongation is a ratio, and its collision rate is the share of UAVs lost.
FLEET_SIZES = _table(
    "all_success inference_ms", {("5",): (97.4, 1.62), ("8",): (94.8, 2.07), ("10",): (92.1, 4.31)}
)
LEARNERS = _table(
    "uav_success all_success elongation flight_steps uav_crashed",
    {
        ("apf-maddpg",): (98.6, 97.8, 0.041, 43.8, 0.7),
        ("maddpg",): (66.1, 8.5, 0.074, 36.1, 34.8),
        ("apf-iddpg",): (56.4, 6.0, 0.118, 47.3, 45.9),
        ("iddpg",): (34.7, 0.5, 0.085, 47.6, 63.2),
        ("matd3",): (54.2, 4.0, 0.2, 45.1, 45.3),
        ("mappo",): (41.0, 6.4, 0.22, 40.6, 55.1),
        ("cbf-maddpg",): (24.7, 0, 0.1, 33.0, 74.0),
    },
)
