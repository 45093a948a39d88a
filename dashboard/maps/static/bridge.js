// Runs in the Streamlit page: keeps one frame per map, and passes the page's data to it and its events back.
export default function ({ parentElement, data, setTriggerValue }) {
  let frame = parentElement.querySelector("iframe");
  if (!frame) {
    frame = parentElement.appendChild(document.createElement("iframe"));
    frame.src = "maps/frame";
    frame.style.cssText = `display: block; box-sizing: border-box; width: 100%;
      border: 1px solid var(--st-border-color); border-radius: var(--st-base-radius)`;
  }
  frame.title = data.words.map;
  frame.style.height = data.height;
  frame.onload = () => frame.contentWindow.update?.(data, setTriggerValue);
  frame.onload();
}
