import "./lazy.css";

export default function Lazy() {
  return <p className="lazy">Loaded later</p>;
}
