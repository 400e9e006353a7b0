for (const figure of document.querySelectorAll("figure")) {
  const button = figure.appendChild(document.createElement("button"));
  button.textContent = "Save as SVG";
  button.onclick = () => {
    const text = new XMLSerializer().serializeToString(figure.querySelector("svg"));
    const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
    Object.assign(document.createElement("a"), { href, download: `${figure.dataset.name}.svg` }).click();
  };
}
