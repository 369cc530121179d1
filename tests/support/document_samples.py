"""A small document in each format without a catalogue's structure, with its awkward corners."""

SAMPLES = {
    "strings.xml": r"""<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE resources [<!ENTITY app "Kennel">]>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- Shown in the café -->
    <string name="title">A dog\'s <b>red
        ball</b> &amp; &app;</string> <!-- short -->
    <string name="key" translatable="false">secret</string>
    <string name="alias">@string/title</string>
    <string name="quoted">"It's  here"</string>
    <string name="hello">Hello <xliff:g id="name" example="Bob">%1$s</xliff:g>\nGo\u2026</string>
    <string name="rich"><![CDATA[See <a href=\"x\">this</a>]]></string>
    <color name="red">#f00</color>
    <plurals name="dogs">
        <item quantity="one">%d dog</item>
        <item quantity="other">%d dogs</item>
    </plurals>
    <string-array name="sizes">
        <item>small</item>
        <item>@string/title</item>
        <item>large</item>
    </string-array>
</resources>
""",
    "Localizable.strings": r"""/* A greeting */
"hello" = "Hello \"%@\"\nGo\U2026"; // short

// Bare
title = "A dog";
"Open the door";
""",
    "app_en.arb": """{
  "@@locale": "en",
  "hello": "Hello {name}, good dog",
  "@hello": {"description": "A greeting", "placeholders": {"name": {"example": "Bob"}}},
  "dogs": "{n, plural, =0{no dog} one{# dog} other{# dogs}}"
}
""",
    "app.json": r"""{
    "menu": {"open": "Open caf\u00e9", "size": 1.50, "on": true},
    "dog_one": "{{count}} dog",
    "dog_other": "{{count}} dogs",
    "days": [
        "first $t(menu.open)",
        "second"
    ]
}""",
    "app.yml": """# The app
en:
  # A greeting
  hello: Hello %{name}  # short
  quoted: 'It''s here'
  base: &base
    open: &open "Open it"
  copy: *base
  limit: 5
  order: [:day, first one]
  about: >
    A dog runs
    in the park.

    A cat sits.
  steps: |-
    Go left.
    Go right.
  dogs:
    one: "%{count} dog"
    other: "%{count} dogs"
  days:
  - first
  - name: second
    note: third
""",
    "messages.properties": r"""# A greeting
hello = Hello {0}, it''s me
long\ key:A dog runs \
    in the park
! Another
cafe Caf\u00e9
""",
    "page.md": """---
title: A dog
---

# A *black* dog #

A dog runs **in the
green park**, see [the map](a_b.html "Map") and `the code`.
It costs 5\\* &copy; <kbd>Ctrl key</kbd> https://example.org/a_b_ [label].

> [!NOTE]
> A cat sits
> on a mat.\x20\x20
> It sleeps.[^1]

- [x] An item
  that wraps
- ![A photo](a.png) <https://example.org>

| Name | A \\| b |
| --- | --- |
| dog | `a` |

```python
print("a dog")
```

    indented code

<p align="center">A <b>centred</b> dog</p>

[label]: https://example.org "Title"
[^1]: A note about it.
""",
    "page.html": """<!DOCTYPE html>
<html>
<head><title>A dog</title><meta name="description" content="A dog's page">
<style>p { color: red }</style><script>let a = "<p>text";</script></head>
<body>
<p class=x>A dog runs <a href="/a?b=1&amp;c=2" title='The "park"'>in the
   park</a> &amp; sees <code>the <b>code</b></code>,<br>10&nbsp;km &mdash; &lt;g1&gt;.
<p translate="no">Stay <i>as is</i>
<ul><li>One dog<li><img src=a.png alt=Photo></ul>
<pre>kept  text</pre><!-- a comment -->
</body></html>
""",
    "film.srt": """1
00:00:01,000 --> 00:00:02,000
<i>A black dog runs</i>

2
00:00:02,100 --> 00:00:04,000 X1:1
<i>through the green park.</i>

3
00:00:05,000 --> 00:00:06,000
{\\an8}A cat sits
on a <b>warm</b> mat.

4
00:00:07,000 --> 00:00:08,000
- Who is it?
- Me.
""",
    "film.vtt": """WEBVTT - A film

NOTE a remark

STYLE
::cue { color: red }

intro
00:01.000 --> 00:02.000 align:start
<v Ann>A dog &amp; a cat
run home.

00:03.000 --> 00:04.000
They <00:03.500>sleep.
""",
}
