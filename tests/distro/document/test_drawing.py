from xml.etree import ElementTree

from distrolearn import Document

SVG = "{http://www.w3.org/2000/svg}"


def document_of(words, *, sentences=1):
    spans = [[]]
    start = 0
    for word in words * sentences:
        if len(spans[-1]) == len(words):
            spans.append([])
        spans[-1].append((start, start + len(word)))
        start += len(word) + 1
    return Document(" ".join(words * sentences), spans)


def texts(shown):
    page = ElementTree.fromstring(shown._repr_html_())
    return {element.text: element for element in page.iter(f"{SVG}text")}


def test_a_longer_arc_lies_above_a_shorter_one_and_the_root_above_both():
    document = document_of(["Owls", "often", "hunt"])
    document.columns.update(head=["3", "3", "0"], deprel=["nsubj", "advmod", "root"])
    drawn = texts(document)
    heights = [int(drawn[text].get("y")) for text in ["root", "nsubj", "advmod", "Owls"]]
    assert heights == sorted(set(heights))
    owls, often, hunt = (int(drawn[text].get("x")) for text in ["Owls", "often", "hunt"])
    assert owls < often < int(drawn["advmod"].get("x")) < hunt == int(drawn["root"].get("x"))


def test_markup_stays_text():
    markup = '<script>alert("&")</script>'
    document = document_of([markup, "\u202eb"])
    word = document.words[0]
    word.lemma, word.upos, word.feats, word.head, word.deprel = "<a>", "<b>", "<c>", 2, "<d>"
    assert {markup, "<a>", "<b>", "<d>", "\\u202eb"} <= texts(document.sentences[0]).keys()
    assert "&lt;c&gt;" in document._repr_html_()


def test_much_text_is_cut_short():
    page = document_of(["Owls"], sentences=1000)._repr_html_()
    assert page.count("<svg") == 20
    assert "The first 20 of 1,000 sentences" in page
    assert "1,000 words" in document_of(["a"] * 1000)._repr_html_()
