// Each key presses the control that names it in data-key, so all of it also works by hand.
const isField = (element) => element.matches("input:not([type=checkbox])");
// After a refusal, a key that was meant for the next student must not replace a score.
const readyAt = document.querySelector(".refusal") ? performance.now() + 1500 : 0;
let isSent = false;
let isEdited = false;

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (isField(target)) {
    const then = target.form.elements[target.dataset.then];
    if (key === "Escape") target.blur();
    if (key === "Enter" && then && !then.value) {
      event.preventDefault();
      then.focus();
    }
    return;
  }
  if (key === "Enter" && target.matches("a, button")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (event.repeat || performance.now() < readyAt) return; // a held key acts only once
  if (isField(control)) control.select();
  isField(control) ? control.focus() : control.click();
});

addEventListener("input", (event) => (isEdited ||= event.target.form.method === "post"));
addEventListener("submit", (event) => (isSent ? event.preventDefault() : (isSent = true)));
addEventListener("pageshow", () => (isSent = false));
addEventListener("beforeunload", (event) => isEdited && !isSent && event.preventDefault());

const line = document.querySelector(".code .faulty") ?? document.querySelector(".code .suspect");
if (line) {
  const pane = line.closest(".code");
  pane.scrollTop = line.offsetTop - pane.clientHeight / 4;
}

const status = document.getElementById("status");
async function watch() {
  const stopped = { text: "The server has stopped. Start it again before you go on.", error: true };
  const { text, error } = await fetch(status.dataset.address).then((x) => x.json()).catch(() => stopped);
  if (status.textContent !== text) status.textContent = text;
  status.classList.toggle("error", Boolean(error));
  setTimeout(watch, 1000);
}
watch();
