import * as THREE from "three";
import { OrbitControls } from "OrbitControls.js";
import { LineMaterial } from "LineMaterial.js";
import { LineSegments2 } from "LineSegments2.js";
import { LineSegmentsGeometry } from "LineSegmentsGeometry.js";
{% for name in ("common", "recording", "shapes", "ground", "camera", "labels", "view", "charts", "why", "player") %}
{% include name ~ ".js" %}

{% endfor %}
const scene = await unpacked(byId("scene").textContent);
