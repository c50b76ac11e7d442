// The browser's half of transfer.py. It runs as an element's event handler.
async (element, pieceBytes) => {
  const box = element.closest(".komorebi-transfer");
  const line = box.querySelector(".komorebi-line input");
  const status = box.querySelector(".komorebi-status");
  if (box.dataset.busy) return;

  const ask = async (...words) => {
    const tag = Math.random().toString(36).slice(2);
    line.value = [tag, ...words].join(" ");
    line.dispatchEvent(new Event("change", { bubbles: true }));
    for (const asked = Date.now(); !line.placeholder.startsWith(`${tag} `); ) {
      if (Date.now() - asked > 120000) throw new Error("the kernel did not answer");
      await new Promise((resume) => setTimeout(resume, 10));
    }
    return line.placeholder.slice(tag.length + 1);
  };

  const encoded = (piece) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result.split(",").pop());
      reader.onerror = () => reject(reader.error);
      reader.readAsDataURL(piece);
    });

  const upload = async (file) => {
    if (file.size > Number(element.dataset.largest)) throw new Error("the zip is too large");
    await ask("begin");
    for (let at = 0; at < file.size; at += pieceBytes) {
      status.textContent = `Sending: ${Math.round((100 * at) / file.size)}%`;
      await ask("put", await encoded(file.slice(at, at + pieceBytes)));
    }
    status.textContent = "Restoring…";
    await ask("end");
  };

  const download = async ({ name, size, offer }) => {
    const pieces = [];
    for (let at = 0; at < Number(size); at += pieceBytes) {
      status.textContent = `Fetching: ${Math.round((100 * at) / size)}%`;
      const text = atob(await ask("get", offer, at));
      if (!text) throw new Error("the work was packed again meanwhile");
      const bytes = new Uint8Array(text.length);
      for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
      pieces.push(bytes);
    }
    // In an event handler, a bare `URL` is the document's address.
    const href = window.URL.createObjectURL(new Blob(pieces, { type: "application/zip" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => window.URL.revokeObjectURL(href), 600000);
  };

  box.dataset.busy = "yes";
  try {
    if (!element.files) await download(element.dataset);
    else if (element.files.length) await upload(element.files[0]);
    status.textContent = "";
  } catch (error) {
    status.textContent = `That failed: ${error.message}. Run this cell again, and try once more.`;
  } finally {
    delete box.dataset.busy;
    // Choosing the same file again is a change only if the choice was cleared.
    if (element.files) element.value = "";
  }
}
