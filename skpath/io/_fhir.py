"""Read FHIR JSON: one report for each DiagnosticReport resource."""

from collections.abc import Iterator

from skpath.exceptions import InputError
from skpath.io._documents import convert_attachment
from skpath.io._fhir_bundle import Bundle, Node, Resource
from skpath.io._html import convert_html_to_text
from skpath.io._records import (
    ADDENDUM_CODES,
    ADDENDUM_KIND,
    CORRECTED,
    FINAL,
    FINAL_DIAGNOSIS,
    FULL_TEXT,
    HEADINGS,
    PRELIMINARY,
    SYNOPTIC_REPORT,
    Report,
    is_invalid_timestamp,
    is_stub,
    join_sections,
    parse_timestamp,
    scope_identifier,
    select_patient_id,
)

_WITHDRAWN_STATUSES = ("cancelled", "entered-in-error")
_STATUSES = dict.fromkeys(("registered", "partial", "preliminary"), PRELIMINARY) | dict.fromkeys(
    ("amended", "corrected", "appended", *_WITHDRAWN_STATUSES), CORRECTED
)


def read_fhir(text: str) -> Iterator[list[Report]]:
    """Yield each DiagnosticReport of a bundle, or an error record for one that is unreadable."""
    bundle = Bundle(text)
    if not bundle.reports:
        raise InputError("the JSON is not a FHIR bundle that holds a DiagnosticReport.")
    for report_number, resource in enumerate(bundle.reports, 1):
        report, position = Report(), f"DiagnosticReport {report_number}"
        try:
            report = _build_header(bundle, resource)
            if resource.get_text("status") in _WITHDRAWN_STATUSES:
                report = report._replace(read_error=f"{position}: the sender withdrew the result.")
            else:
                report = report._replace(text=_build_text(bundle, resource))
        except InputError as error:
            report = report.to_error(f"{position}: {error}", resource.get_text("id", strict=False))
        yield [report]


def _build_header(bundle: Bundle, resource: Resource) -> Report:
    source = _find_source(bundle, resource)
    patient_id = _find_patient_id(bundle, resource, source)
    specimens = bundle.resolve_all(resource, "specimen")
    identifiers = resource.get_nodes("identifier") + [
        identifier for item in specimens for identifier in item.get_nodes("accessionIdentifier")
    ]
    numbers = [
        scope_identifier(identifier.get_text("value"), source, identifier.get_text("system"))
        for identifier in identifiers
    ]
    # A resource's id is unique only on its server, so it identifies a report only with a patient.
    numbers.append(patient_id and scope_identifier(resource.get_text("id"), patient_id))
    issued = parse_timestamp(resource.get_text("issued")) or ""
    code = resource.get_text("code", "coding", "code")
    dates = [specimen.get_text("collection", "collectedDateTime") for specimen in specimens]
    dates += [resource.get_text("effectiveDateTime"), resource.get_text("effectivePeriod", "start")]
    return Report(
        number=next(filter(None, numbers), None),
        patient_id=patient_id,
        date=parse_timestamp(*dates, issued),
        has_invalid_date=is_invalid_timestamp(next(filter(None, dates), None)),
        source=source,
        kind=ADDENDUM_KIND if code in ADDENDUM_CODES else code,
        status=_STATUSES.get(resource.get_text("status"), FINAL),
        issued=issued,
        sent=parse_timestamp(resource.get_text("meta", "lastUpdated"), bundle.timestamp) or "",
        fingerprint="" if any(numbers) else resource.get_text("id"),
    )


def _find_source(bundle: Bundle, resource: Resource) -> str | None:
    for performer in bundle.resolve_all(resource, "performer"):
        for candidate in (performer, *bundle.resolve_all(performer, "organization")):
            if candidate.get_text("resourceType") == "Organization":
                return candidate.get_text("name") or candidate.get_text("identifier", "value")
    return None


def _find_patient_id(bundle: Bundle, resource: Resource, source: str | None) -> str | None:
    holders = [*bundle.resolve_all(resource, "subject"), *resource.get_nodes("subject")]
    identifiers = [
        (item.get_text("value"), item.get_text("type", "coding", "code"), item.get_text("system"))
        for holder in holders
        for item in holder.get_nodes("identifier")
    ]
    reference = resource.get_text("subject", "reference")
    if "://" in reference or reference.startswith("urn:") or (source and "/" in reference):
        identifiers.append((reference, "", ""))
    return select_patient_id(identifiers, source)


def _build_text(bundle: Bundle, resource: Resource) -> str:
    observations, missing_count = bundle.collect_observations(resource)
    lines = [line for observation in observations for line in _convert_observation(observation)]
    forms = resource.get_nodes("presentedForm")
    # A PDF is a rendition of the report, so it is read only if nothing else holds it.
    text_forms = [form for form in forms if "pdf" not in form.get_text("contentType")]
    presented = _convert_forms(text_forms)
    if (missing_count and not presented) or is_stub([*presented, *lines]):
        presented = _convert_forms(forms)
    if missing_count and not presented:
        raise InputError(f"{missing_count} of its results are not in the bundle.")
    conclusions = [resource.get_text("conclusion")]
    conclusions += map(_get_display, resource.get_nodes("conclusionCode"))
    text = join_sections([*presented, *lines, *((FINAL_DIAGNOSIS, line) for line in conclusions)])
    # A generated narrative repeats the structured data, and adds the patient's name.
    if not text and resource.get_text("text", "status") != "generated":
        text = convert_html_to_text(resource.get_text("text", "div"))
    if not text:
        raise InputError("it has no text. An attachment's URL is never fetched.")
    return text


def _convert_forms(forms: list[Node]) -> list[tuple[str, str]]:
    texts = (
        convert_attachment([form.get_text("data")], form.get_text("contentType") or "text")
        for form in forms
        if form.get_text("data") and not form.get_text("contentType").startswith("image/")
    )
    return [(FULL_TEXT, text) for text in texts if text.strip()]


def _convert_observation(observation: Node) -> Iterator[tuple[str, str]]:
    if observation.get_text("status") in _WITHDRAWN_STATUSES:
        return
    heading = SYNOPTIC_REPORT
    for item in (observation, *observation.get_nodes("component")):
        codes = [coding.get_text("code") for coding in item.get_nodes("code", "coding")]
        value = _convert_value(item)
        if section := next(filter(None, map(HEADINGS.get, codes)), None):
            heading = section
        elif value:
            value = ": ".join(filter(None, [*map(_get_display, item.get_nodes("code")), value]))
        if value:
            yield heading, value
    yield from ((heading, note.get_text("text")) for note in observation.get_nodes("note"))


def _convert_value(item: Node) -> str:
    """Return the text of the value[x] element of `item`."""
    for key in item.get_keys("value"):
        if key in ("valueCodeableConcept", "valueCoding"):
            return "; ".join(map(_get_display, item.get_nodes(key)))
        if key == "valueQuantity":
            return "".join(map(_convert_quantity, item.get_nodes(key)))
        if key == "valueRange":
            return " to ".join(map(_convert_quantity, _get_bounds(item, key, "low", "high")))
        if key == "valueRatio":
            bounds = _get_bounds(item, key, "numerator", "denominator")
            return " / ".join(map(_convert_quantity, bounds))
        if key == "valueAttachment":
            return "\n".join(text for _, text in _convert_forms(item.get_nodes(key)))
        return item.get_text(key, strict=False)
    return ""


def _get_bounds(item: Node, key: str, *names: str) -> list[Node]:
    return [bound for name in names for bound in item.get_nodes(key, name)]


def _convert_quantity(quantity: Node) -> str:
    unit = quantity.get_text("unit") or quantity.get_text("code")
    return f"{quantity.get_text('comparator')}{quantity.get_text('value')} {unit}".strip()


def _get_display(concept: Node) -> str:
    displays = (coding.get_text("display") for coding in (concept, *concept.get_nodes("coding")))
    return concept.get_text("text") or next(filter(None, displays), "")
