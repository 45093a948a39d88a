#let report = json(bytes(sys.inputs.data))
#let (accent, grey, rule) = (rgb("#0b6e8a"), rgb("#5b6b78"), rgb("#d5dde3"))
#let small(body) = text(size: 8.5pt, fill: grey, body)

#set document(title: report.title + " · " + report.kind)
#set text(font: report.fonts, size: 10pt, fill: rgb("#1d2b36"), lang: report.language)
#set page(paper: "a4", margin: (x: 20mm, y: 18mm), footer: context small[
  #report.title · #report.run #h(1fr) #counter(page).display("1 / 1", both: true)
])
#show heading: set text(size: 13pt, fill: accent)
#show heading: set block(above: 1.5em, below: 0.8em)

#text(fill: accent, weight: "bold", report.kind)
#block(above: 0.9em, below: 1em, text(size: 22pt, weight: "bold", report.title))
#text(fill: grey)[#report.run \ #report.byline]

#for section in report.sections {
  heading(section.title)
  for (index, part) in section.blocks.enumerate() {
    if part.kind == "text" {
      let next = section.blocks.at(index + 1, default: (kind: none)).kind
      block(sticky: next in ("picture", "table"), if part.small { small(part.text) } else { part.text })
    } else if part.kind == "lead" {
      block(text(size: 12pt, weight: "bold", part.text))
    } else if part.kind == "points" {
      let row((mark, colour, point)) = (text(fill: rgb(colour), mark), point)
      grid(columns: (14pt, 1fr), row-gutter: 8pt, ..part.points.map(row).flatten())
    } else if part.kind == "picture" {
      image(bytes(part.svg), format: "svg", width: 100%)
    } else {
      set text(size: 9pt)
      let numbers = part.right.filter(right => right).len()
      block(breakable: part.rows.len() > 14, sticky: part.notes.len() > 0, table(
        columns: if numbers == 0 { (auto,) * (part.head.len() - 1) + (1fr,) } else {
          if numbers == part.head.len() { (1fr,) * numbers } else { (1fr,) + (auto,) * (part.head.len() - 1) }
        },
        align: (x, y) => if y == 0 { bottom } else { top } + if part.right.at(x) { right } else { left },
        stroke: (x, y) => (bottom: if y == 0 { 0.8pt + grey } else { 0.4pt + rule }),
        table.header(..part.head.map(strong)),
        ..part.rows.flatten(),
      ))
      if part.notes.len() > 0 { block(small(part.notes.join("\n"))) }
    }
  }
}
