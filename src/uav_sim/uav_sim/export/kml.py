"""All routes as one KML document, for Google Earth and GIS programs."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from uav_core.city.model import City
from uav_sim.analysis.paths import subdivided
from uav_sim.export.items import positions
from uav_sim.export.itineraries import Itinerary
from uav_sim.views.colours import colour

_DRAPED_LEG_M = 30.0  # a line above the ground follows that only at its points


def kml_file(city: City, title: str, description: str, routes: Sequence[Itinerary]) -> bytes:
    """Return a document with a line from pad to pad for each flight."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    _add_texts(document, name=title, description=description)
    for route in routes:
        placemark = SubElement(document, "Placemark")
        _add_texts(placemark, name=route.id)
        style = SubElement(SubElement(placemark, "Style"), "LineStyle")
        blue_green_red = bytes.fromhex(colour(route.row)[1:])[::-1].hex()
        _add_texts(style, color=f"ff{blue_green_red}", width="3")
        points_m = route.whole_m if city.terrain else subdivided(route.whole_m, _DRAPED_LEG_M)
        _add_texts(
            SubElement(placemark, "LineString"),
            altitudeMode="absolute" if city.terrain else "relativeToGround",
            coordinates=" ".join(
                f"{lon:.7f},{lat:.7f},{up_m:.2f}" for lat, lon, up_m in positions(city, points_m)
            ),
        )
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _add_texts(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        # XML has no way to write most control characters.
        SubElement(parent, tag).text = "".join(c if c.isprintable() else " " for c in text)
